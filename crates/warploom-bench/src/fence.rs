//! Waits for a datum's writers without timing a copy of the datum.

use anyhow::Result;
use warploom::prelude::*;

#[kernel]
fn measure<T: Element>(_i: usize, data: &[T], length: &mut u64) {
    *length = data.len() as u64;
}

/// Only reads wait, so this reads a scalar that depends on the datum.
pub struct Fence<'ctx> {
    ctx: &'ctx Context,
    length: Data<u64>,
}

impl<'ctx> Fence<'ctx> {
    pub fn new(ctx: &'ctx Context) -> Self {
        let length = ctx.scalar(0);
        Self { ctx, length }
    }

    pub fn wait_for<T: Element>(&self, data: &Data<[T]>) -> Result<()> {
        self.ctx.parallel_for(1, measure(data, &self.length))?;
        self.length.get()?;
        Ok(())
    }
}
