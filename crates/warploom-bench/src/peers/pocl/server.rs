//! The process that has PoCL: this same program, started again. All the calls of OpenCL are here.

use std::io::{self, BufWriter, Write};
use std::{env, ptr};

use anyhow::{Context as _, Result, anyhow, bail, ensure};
use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::device::{CL_DEVICE_TYPE_CPU, Device};
use opencl3::error_codes::{CL_SUCCESS, ClError};
use opencl3::kernel::Kernel;
use opencl3::memory::{Buffer, CL_MEM_COPY_HOST_PTR, CL_MEM_READ_WRITE, ClMem};
use opencl3::platform::{Platform, get_platforms};
use opencl3::program::Program;
use opencl3::types::CL_BLOCKING;

use super::protocol::{
    self, ADD_BUFFER, Argument, CLEAR, FAILURE, GREETING, Launch, PREPARE, READ, RUN, SUCCESS,
};

/// Set in the server's environment alone.
pub(super) const VARIABLE: &str = "WARPLOOM_BENCH_POCL_SERVER";

/// A test harness has no `main` of ours, so there the way in is a test.
pub(super) const ARGUMENTS: &[&str] = if cfg!(test) {
    &["--exact", "peers::pocl::server::tests::entry", "--ignored"]
} else {
    &[]
};

/// The warnings are about loops that the trial asks in vain to have unrolled.
const OPTIONS: &str = "-cl-std=CL3.0 -w";

pub fn is_this_process() -> bool {
    env::var_os(VARIABLE).is_some()
}

/// Answers requests until standard input ends.
pub fn serve() -> Result<()> {
    let (mut requests, mut replies) = (io::stdin().lock(), BufWriter::new(io::stdout()));
    replies.write_all(&[GREETING])?;
    let mut reply = |outcome: Result<Vec<u8>>| match outcome {
        Ok(body) => protocol::send(&mut replies, SUCCESS, &body),
        Err(error) => protocol::send(&mut replies, FAILURE, format!("{error:#}").as_bytes()),
    };
    let mut server = match Server::open() {
        Ok(server) => server,
        Err(error) => return reply(Err(error)),
    };
    reply(Ok(Vec::new()))?;
    while let Ok((tag, body)) = protocol::receive(&mut requests) {
        reply(server.answer(tag, &body))?;
    }
    Ok(())
}

struct Server {
    context: Context,
    queue: CommandQueue,
    buffers: Vec<Buffer<u8>>,
    /// Each launch has a kernel object of its own, so that no argument is set while it is timed.
    launches: Vec<(Kernel, Launch)>,
}

impl Server {
    fn open() -> Result<Self> {
        let has_loader = cl3::is_opencl_runtime_available();
        ensure!(has_loader, "OpenCL's loader was not found");
        let is_pocl = |platform: &Platform| {
            (platform.name()).is_ok_and(|name| name == "Portable Computing Language")
        };
        // A loader with no platforms calls that an error.
        let platform = (get_platforms().into_iter().flatten().find(is_pocl))
            .context("it is not among OpenCL's platforms")?;
        let devices = platform.get_devices(CL_DEVICE_TYPE_CPU)?;
        let device = Device::new(*devices.first().context("it has no CPU device")?);
        let context = Context::from_device(&device)?;
        Ok(Self {
            queue: CommandQueue::create_default(&context, 0)?,
            context,
            buffers: Vec::new(),
            launches: Vec::new(),
        })
    }

    fn answer(&mut self, tag: u8, body: &[u8]) -> Result<Vec<u8>> {
        match tag {
            CLEAR => (self.launches, self.buffers) = Default::default(),
            ADD_BUFFER => self.add_buffer(body)?,
            PREPARE => self.prepare(body)?,
            RUN => self.run(u32::from_ne_bytes(body.try_into()?))?,
            READ => return self.read(usize::from_ne_bytes(body.try_into()?)),
            _ => bail!("{tag} is no request"),
        }
        Ok(Vec::new())
    }

    fn add_buffer(&mut self, contents: &[u8]) -> Result<()> {
        let flags = CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR;
        let start = contents.as_ptr().cast_mut().cast();
        // SAFETY: with these flags OpenCL only reads the slice, and only during the call.
        let buffer = unsafe { Buffer::create(&self.context, flags, contents.len(), start) }?;
        self.buffers.push(buffer);
        Ok(())
    }

    fn prepare(&mut self, body: &[u8]) -> Result<()> {
        let (source, launches) = protocol::decode_program(body)?;
        let program = Program::create_and_build_from_source(&self.context, &source, OPTIONS)
            .map_err(|log| anyhow!("PoCL cannot build the peer: {log}"))?;
        let bound =
            (launches.into_iter()).map(|launch| Ok((self.bind(&program, &launch)?, launch)));
        self.launches = bound.collect::<Result<_>>()?;
        Ok(())
    }

    fn bind(&self, program: &Program, launch: &Launch) -> Result<Kernel> {
        let kernel = Kernel::create(program, &launch.kernel)?;
        for (position, &argument) in (0..).zip(&launch.arguments) {
            // SAFETY: OpenCL refuses a value of the wrong size, and a word is not a buffer's size.
            unsafe {
                match argument {
                    Argument::Buffer(number) => {
                        kernel.set_arg(position, &self.buffers[number].get())
                    }
                    Argument::Word(bits) => kernel.set_arg(position, &bits),
                }
            }?;
        }
        Ok(kernel)
    }

    fn run(&self, repeats: u32) -> Result<()> {
        // `opencl3` would ask for an event with each launch, which a tiny task would feel.
        let opencl = cl3::load_library().as_ref().expect("it has been opened");
        for _ in 0..repeats {
            for (kernel, launch) in &self.launches {
                let status = opencl.clEnqueueNDRangeKernel(
                    self.queue.get(),
                    kernel.get(),
                    2,
                    ptr::null(),
                    launch.items.as_ptr(),
                    launch.group.as_ptr(),
                    0,
                    ptr::null(),
                    ptr::null_mut(),
                );
                let status = status.context("the loader cannot launch kernels")?;
                ensure!(status == CL_SUCCESS, ClError(status));
            }
        }
        Ok(self.queue.finish()?)
    }

    fn read(&self, number: usize) -> Result<Vec<u8>> {
        let buffer = &self.buffers[number];
        let mut contents = vec![0; buffer.size()?];
        // SAFETY: the vector is as long as the buffer, and the read is over when the call returns.
        unsafe { (self.queue).enqueue_read_buffer(buffer, CL_BLOCKING, 0, &mut contents, &[]) }?;
        Ok(contents)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    #[ignore = "other tests start it, as the process that has PoCL"]
    fn entry() {
        if super::is_this_process() {
            super::serve().unwrap();
            // Nobody is left to read the harness's summary.
            std::process::exit(0);
        }
    }
}
