//! A context on the first adapter, which a test may weaken and may watch.

use std::sync::Arc;

use warploom::__private::build_wrapped;
use warploom::prelude::*;
use warploom_hal::{Device, Error};
use warploom_testkit::{Need, skip};
use warploom_wgpu::{Abilities, WgpuDevice};

pub struct Rig {
    pub ctx: Context,
    pub device: Arc<WgpuDevice>,
    /// What errors call it.
    pub adapter: String,
}

impl Rig {
    pub fn new() -> Option<Self> {
        Self::with(|_| ())
    }

    pub fn with(lower: fn(&mut Abilities)) -> Option<Self> {
        let device = match WgpuDevice::open_with(0, lower) {
            Err(Error::Unavailable(why)) => {
                skip(Need::Wgpu, why);
                return None;
            }
            opened => Arc::new(opened.unwrap()),
        };
        let ours = Arc::clone(&device);
        let swap = move |place: &Place, usual| match *place == Place::wgpu(0) {
            true => Arc::clone(&ours) as Arc<dyn Device>,
            false => usual,
        };
        Some(Self {
            ctx: build_wrapped(Context::builder().place(Place::wgpu(0)), swap).unwrap(),
            adapter: device.abilities().adapter.clone(),
            device,
        })
    }

    /// After an error, other work is none the worse.
    pub fn assert_carries_on(&self) {
        let x = self.ctx.data(vec![1, 2]);
        self.ctx.parallel_for(2, add(5, &x)).unwrap();
        assert_eq!(x.to_vec(), Ok(vec![6, 7]));
    }
}

#[kernel]
pub fn add(i: usize, amount: u32, x: &mut [u32]) {
    x[i] += amount; // add
}
