//! Kernels, libraries and memory that are not Warploom's.

mod image;
mod kernel;
mod stream;

use warploom_hal::{
    Buffer, Code, Error, Event, Foreign, ForeignShape, Order, Parameter, Program, Result,
    StreamCall, Unit,
};

use crate::device::CudaDevice;
use crate::driver::Allocation;
use crate::program::Loaded;
pub(crate) use kernel::ForeignKernel;

impl Foreign for CudaDevice {
    unsafe fn load(
        &self,
        code: Code<'_>,
        entry: &str,
        parameters: &[Parameter],
    ) -> Result<Program> {
        // SAFETY: the caller vouches for a cubin.
        let kernel = unsafe { ForeignKernel::load(self, code, entry, parameters) }?;
        Ok(Program::new(Loaded::Foreign(kernel)))
    }

    fn check_shape(&self, program: &Program, shape: ForeignShape) -> Result<()> {
        match program.get() {
            Loaded::Foreign(kernel) => kernel.check_shape(self, shape),
            Loaded::Ours(_) => Err(Error::Invalid(
                "only a foreign kernel takes a shape".to_owned(),
            )),
        }
    }

    unsafe fn on_stream(
        &self,
        unit: Option<&Unit>,
        call: StreamCall<'_>,
        buffers: Vec<Buffer>,
        order: Order<'_>,
    ) -> Result<Event> {
        let _range = self.nvtx.range(order.name);
        // SAFETY: the caller vouches for the call, the buffers and the order.
        unsafe { stream::lend(self, self.portion(unit), call, buffers, order) }
    }

    fn address(&self, buffer: &Buffer) -> u64 {
        buffer.get::<Allocation>().address
    }

    unsafe fn adopt(&self, address: u64, bytes: usize) -> Result<Buffer> {
        if bytes > 0 {
            self.check_holds(address, bytes)?;
        }
        Ok(Buffer::new(Allocation::new(address, ())))
    }
}

impl CudaDevice {
    fn check_holds(&self, address: u64, bytes: usize) -> Result<()> {
        let ours = self.gpu.ordinal;
        let problem = match self.context.enter()?.locate(address)? {
            None => "the driver knows of no device memory there".to_owned(),
            Some((theirs, _)) if theirs != ours => format!("they are on cuda:{theirs}"),
            Some((_, range)) => match range.end.saturating_sub(address) {
                rest if rest < bytes as u64 => format!("their allocation ends after {rest}"),
                _ => return Ok(()),
            },
        };
        Err(Error::Invalid(format!(
            "cuda:{ours} cannot adopt {bytes} bytes at {address:#x}: {problem}"
        )))
    }
}
