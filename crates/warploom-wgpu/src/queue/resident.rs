//! Resident launches. Nothing stays on a wgpu device, so each gets a dispatch after every submission, in
//! which its blocks make cycles until they run out of work. A block that waits, even for another launch,
//! goes on from its frame in the next.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use parking_lot::Mutex;
use warploom_hal::{Buffer, Fault, Launch, Residency, Result};

use super::dispatch::Dispatch;
use super::launch::prepare;
use super::recorder::Recorder;
use super::work::Call;
use crate::gpu::Gpu;
use crate::program::Pipeline;
use crate::protocol::{FaultRecord, control};

/// The cycles that a block may begin in one dispatch, which keeps that short enough for any watchdog.
const CYCLES: u32 = 256;

/// While a launch is parking, its blocks take new work in one dispatch of this many, in case a block that
/// is still in a cycle waits for them.
const PARKING_PERIOD: u64 = 4;

/// What the driver and the launch's owner share. The flags publish nothing else.
#[derive(Default)]
struct Stay {
    must_park: AtomicBool,
    must_abort: AtomicBool,
    faults: Mutex<Vec<Fault>>,
    outcome: OnceLock<Result<()>>,
}

struct Handle(Arc<Stay>);

impl Residency for Handle {
    fn park(&self) {
        self.0.must_park.store(true, Relaxed);
    }

    fn abort(&self) {
        self.0.must_abort.store(true, Relaxed);
    }

    fn take_faults(&self) -> Vec<Fault> {
        std::mem::take(&mut self.0.faults.lock())
    }

    fn has_ended(&self) -> Result<bool> {
        self.0
            .outcome
            .get()
            .cloned()
            .transpose()
            .map(|ended| ended.is_some())
    }
}

/// Any later work comes after a dispatch that has begun, so this need not wait.
impl Drop for Handle {
    fn drop(&mut self) {
        self.abort();
    }
}

pub(super) struct Resident {
    call: Call,
    pipeline: Arc<Pipeline>,
    control: wgpu::Buffer,
    frames: Option<wgpu::Buffer>,
    stay: Arc<Stay>,
    began: Instant,
    dispatches: u64,
    has_worked: bool,
    has_failed: Vec<bool>,
    _buffers: Vec<Buffer>,
}

impl Resident {
    pub fn new(gpu: &Gpu, launch: &Launch) -> Result<(Self, Box<dyn Residency>)> {
        let (call, blocks) = (Call::of(launch), launch.blocks as usize);
        let pipeline = prepare(gpu, &call.program.members[0], &call, launch.blocks)?;
        let frames = pipeline
            .interface
            .frame_bytes
            .map(|bytes| gpu.buffer(blocks * bytes, Gpu::STORAGE));
        let resident = Self {
            control: gpu.buffer(
                4 * (control::FAULTS + blocks * FaultRecord::WORDS),
                Gpu::STORAGE,
            )?,
            frames: frames.transpose()?,
            call,
            pipeline,
            stay: Arc::default(),
            began: Instant::now(),
            dispatches: 0,
            has_worked: true,
            has_failed: vec![false; blocks],
            _buffers: launch
                .views
                .iter()
                .map(|view| view.buffer.clone())
                .collect(),
        };
        let handle = Handle(Arc::clone(&resident.stay));
        Ok((resident, Box::new(handle)))
    }

    /// Whether its last dispatch did more than wait.
    pub fn is_busy(&self) -> bool {
        self.has_worked
    }

    /// Gives it a dispatch of its own, and says whether it needs another.
    pub fn visit(&mut self, recorder: &mut Recorder) -> Result<bool> {
        if self.stay.must_abort.load(Relaxed) {
            return Ok(false);
        }
        let is_parking = self.stay.must_park.load(Relaxed);
        let mut dispatch = Dispatch::of(
            &self.call,
            &self.call.program.members[0],
            &self.pipeline,
            self.call.blocks,
        );
        (dispatch.control, dispatch.frames) = (Some(&self.control), self.frames.as_ref());
        dispatch.header.elapsed = self.began.elapsed().as_nanos() as u64;
        dispatch.header.resumes = u32::from(self.dispatches > 0);
        if !is_parking || self.dispatches.is_multiple_of(PARKING_PERIOD) {
            dispatch.header.cycles = CYCLES;
        }
        recorder.dispatch(&dispatch)?;
        let signals = recorder.submit(Some(&self.control), &[], |_| ())?;
        self.dispatches += 1;
        self.has_worked = signals.has_stirred;
        if signals.halt.is_some() {
            self.collect_faults(recorder)?;
        }
        Ok(signals.is_waiting || (signals.has_stirred && !self.stay.must_park.load(Relaxed)))
    }

    fn collect_faults(&mut self, recorder: &mut Recorder) -> Result<()> {
        let piece = (
            self.control.clone(),
            4 * control::FAULTS..self.control.size() as usize,
        );
        let mut records = Vec::<FaultRecord>::new();
        recorder.submit(None, &[piece], |bytes| {
            records = bytemuck::pod_collect_to_vec(bytes)
        })?;
        for (record, has_failed) in records.iter().zip(&mut self.has_failed) {
            if record.is_claimed != 0 && !std::mem::replace(has_failed, true) {
                (self.stay.faults.lock()).push(record.fault(self.call.program.members[0].id));
            }
        }
        Ok(())
    }

    pub fn end(self, outcome: Result<()>) {
        self.stay.outcome.get_or_init(|| outcome);
    }
}
