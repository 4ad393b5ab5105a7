//! CUDA C++ kernels that are launched straight through the driver, with nothing of Warploom's between.
//!
//! A resident one is launched for each sample, as a parked actor is. It ends with the sample's last
//! message, or after 10 s without one.

mod gpu;
mod nvrtc;

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;
use std::{hint, thread};

use anyhow::{Result, ensure};
use warploom::Context;

pub use self::gpu::is_emulated;
use self::gpu::{Function, Gpu, argument};
use super::gpu_of;
use crate::script::{Line, Script, TIMEOUT};

/// Words this far apart share no cache line.
const LINE: usize = 16;
const WARP: u32 = 32;
/// The polls between two readings of the clock, which outlast any reply from a GPU.
const POLLS: u32 = 1 << 14;

/// A server whose kernel is launched for each message.
pub struct Launcher {
    gpu: Gpu,
    answer: Function,
    sent: u32,
}

impl Launcher {
    pub fn open(ctx: &Context) -> Result<Self> {
        let gpu = Gpu::open(gpu_of(ctx)?, 1, 1)?;
        let (answer, sent) = (gpu.function(c"answer")?, 0);
        Ok(Self { gpu, answer, sent })
    }

    pub fn ask(&mut self, message: u32) -> Result<u32> {
        let gpu = &self.gpu;
        let arguments = &mut [
            argument(&gpu.device_words),
            argument(&gpu.host_words),
            argument(&self.sent),
            argument(&message),
        ];
        // SAFETY: those are its parameters, and it uses one word of each kind.
        unsafe { gpu.launch(self.answer, [1, 1], arguments)? };
        gpu.synchronize()?;
        self.sent += 1;
        wait_for(&gpu.mapped()[0], self.sent)
    }
}

/// A resident thread that polls one mapped word, and replies in another.
pub struct Echo {
    gpu: Gpu,
    echo: Function,
    sent: u32,
}

impl Echo {
    pub fn open(ctx: &Context) -> Result<Self> {
        let gpu = Gpu::open(gpu_of(ctx)?, 1, 2 * LINE)?;
        let (echo, sent) = (gpu.function(c"echo")?, 0);
        Ok(Self { gpu, echo, sent })
    }

    pub fn converse(&mut self, script: &mut Script, trips: u32) -> Result<()> {
        let (gpu, end) = (&self.gpu, self.sent + trips);
        let (request, reply) = (&gpu.mapped()[0], &gpu.mapped()[LINE]);
        let arguments = &mut [
            argument(&gpu.device_words),
            argument(&request),
            argument(&reply),
            argument(&self.sent),
            argument(&end),
        ];
        // SAFETY: those are its parameters, and it uses only the three words.
        unsafe { gpu.launch(self.echo, [1, 1], arguments)? };
        script.converse(trips, |message| {
            self.sent += 1;
            request.store(word(self.sent, message), Relaxed);
            wait_for(reply, self.sent)
        })?;
        gpu.synchronize()
    }
}

/// Resident warps, each with a mapped ring of requests and one of replies.
pub struct Pipelines {
    gpu: Gpu,
    serve: Function,
    servers: u32,
    depth: u32,
    /// To each server.
    sent: u32,
}

/// The host's end of one of the [`Pipelines`]. It must have at most their depth of unanswered messages.
pub struct Rings<'a> {
    requests: &'a [AtomicU64],
    replies: &'a [AtomicU64],
    sent: u32,
    received: u32,
}

impl Pipelines {
    pub fn open(ctx: &Context, servers: usize, depth: u32) -> Result<Self> {
        assert!(depth.is_power_of_two(), "a slot is found with a mask");
        let gpu = Gpu::open(gpu_of(ctx)?, servers, servers * 2 * depth as usize)?;
        Ok(Self {
            serve: gpu.function(c"serve")?,
            gpu,
            servers: servers as u32,
            depth,
            sent: 0,
        })
    }

    /// Keeps the servers resident while `talk` sends each of them this many messages.
    pub fn run(
        &mut self,
        messages: u32,
        talk: impl FnOnce(&mut [Rings<'_>]) -> Result<()>,
    ) -> Result<()> {
        let (gpu, first, depth) = (&self.gpu, self.sent, self.depth as usize);
        self.sent += messages;
        let arguments = &mut [
            argument(&gpu.device_words),
            argument(&gpu.host_words),
            argument(&self.depth),
            argument(&first),
            argument(&self.sent),
        ];
        // SAFETY: those are its parameters, and each block has a state and two rings.
        unsafe { gpu.launch(self.serve, [self.servers, WARP], arguments)? };
        let rings = gpu.mapped().chunks(2 * depth).map(|words| Rings {
            requests: &words[..depth],
            replies: &words[depth..],
            sent: first,
            received: first,
        });
        talk(&mut Vec::from_iter(rings))?;
        gpu.synchronize()
    }
}

impl Line for Rings<'_> {
    fn send(&mut self, message: u32) -> Result<()> {
        let slot = &self.requests[self.sent as usize & (self.requests.len() - 1)];
        self.sent += 1;
        slot.store(word(self.sent, message), Relaxed);
        Ok(())
    }

    fn receive(&mut self) -> Result<u32> {
        let slot = &self.replies[self.received as usize & (self.replies.len() - 1)];
        self.received += 1;
        wait_for(slot, self.received)
    }
}

/// Blocks that each pass a token to the next, through one word of device memory.
pub struct Ring {
    gpu: Gpu,
    pass: Function,
    members: u32,
}

impl Ring {
    pub fn open(ctx: &Context, members: usize) -> Result<Self> {
        let gpu = Gpu::open(gpu_of(ctx)?, members * LINE, 1)?;
        let (pass, members) = (gpu.function(c"pass")?, members as u32);
        Ok(Self { gpu, pass, members })
    }

    /// Gives the token's last value.
    pub fn pass(&self, hops: u32) -> Result<u32> {
        let (gpu, stride) = (&self.gpu, LINE as u32);
        gpu.mapped()[0].store(0, Relaxed);
        gpu.clear_device_words()?;
        let arguments = &mut [
            argument(&gpu.device_words),
            argument(&stride),
            argument(&gpu.host_words),
            argument(&hops),
        ];
        // SAFETY: those are its parameters, each block has a slot, and there is a word for the result.
        unsafe { gpu.launch(self.pass, [self.members, 1], arguments)? };
        gpu.synchronize()?;
        wait_for(&gpu.mapped()[0], hops)
    }
}

fn word(count: u32, value: u32) -> u64 {
    u64::from(count) << 32 | u64::from(value)
}

/// The value of a word, once it has this count.
fn wait_for(slot: &AtomicU64, count: u32) -> Result<u32> {
    let mut since = None;
    loop {
        for _ in 0..POLLS {
            let found = slot.load(Relaxed);
            if found >> 32 == u64::from(count) {
                return Ok(found as u32);
            }
            hint::spin_loop();
        }
        let waited = since.get_or_insert_with(Instant::now).elapsed();
        ensure!(waited < TIMEOUT, "the CUDA C++ peer has stopped answering");
        thread::yield_now();
    }
}

#[cfg(test)]
mod tests {
    use anyhow::bail;
    use warploom::Place;
    use warploom_cuda::{Nvrtc, Settings};
    use warploom_testkit::{Need, skip};

    use super::*;

    #[test]
    fn the_nvrtc_that_warploom_opened_compiles_the_kernels() {
        let settings = Settings {
            nvrtc: std::env::var_os("WARPLOOM_NVRTC").map(Into::into),
            ..Settings::default()
        };
        match Nvrtc::open(&settings) {
            Ok(_open) => {
                assert!(!nvrtc::compile(gpu::SOURCE, 90, 13).unwrap().is_empty());
                let error = nvrtc::compile("int x = undeclared;", 90, 13).unwrap_err();
                assert!(error.to_string().contains("undeclared"), "{error}");
            }
            Err(why) => skip(Need::Nvrtc, why),
        }
    }

    #[test]
    #[ignore = "leaves kernels spinning for 10 s, which would hold up other tests"]
    fn kernels_that_the_host_gives_up_on_end_by_themselves() {
        let ctx = match Context::builder().place(Place::cuda(0)).build() {
            Ok(ctx) => ctx,
            Err(why) => return skip(Need::Cuda, why),
        };
        let mut echo = Echo::open(&ctx).unwrap();
        let mut pipelines = Pipelines::open(&ctx, 2, 4).unwrap();

        let mut out_of_step = Script::new(0);
        out_of_step.next_message();
        let error = echo.converse(&mut out_of_step, 2).unwrap_err();
        assert!(
            error.to_string().starts_with("reply 1 of server 0"),
            "{error}"
        );
        assert!(pipelines.run(1, |_| bail!("nothing is sent")).is_err());
        for gpu in [&echo.gpu, &pipelines.gpu] {
            gpu.synchronize().unwrap();
        }
    }
}
