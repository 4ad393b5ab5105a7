//! Launches whose blocks need more than one dispatch, because they meet at grid barriers or wait in loops.
//!
//! A block leaves a dispatch where it would have had to wait for another, and goes on from its frame in the
//! next. So the end of a dispatch is a grid barrier, once no block is waiting in a loop. Launches that
//! [meet](super::meeting) take turns, until all their blocks are at the barrier across places.

use super::dispatch::{Dispatch, Signals};
use super::driver::{Driver, Stop};
use crate::gpu::Gpu;
use crate::protocol::Header;

/// The most blocks that have frames at once, or that are resident.
pub(crate) const MOST_HELD_BLOCKS: usize = 4096;
const MOST_FRAMES_BYTES: usize = 256 << 20;

/// How many frames of this size there is room for.
pub(crate) fn held_blocks(gpu: &Gpu, frame_bytes: usize) -> usize {
    let room = MOST_FRAMES_BYTES.min(gpu.abilities.binding_bytes);
    (room / frame_bytes).min(MOST_HELD_BLOCKS)
}

/// The host cannot know how many phases of a launch, or rounds of a loop, are left. So it records this many
/// before it looks, and any that are not needed do nothing.
pub(super) fn guess(looks: u32) -> u32 {
    4 << looks.min(3)
}

impl Driver {
    /// Runs as many blocks as have frames to their end, and then the next. A cooperative launch has no
    /// more than that.
    pub(super) fn run_held(
        &mut self,
        dispatch: Dispatch<'_>,
        frame_bytes: usize,
    ) -> Result<(), Stop> {
        let blocks = dispatch.header.block_count;
        let held = blocks.min(held_blocks(&self.gpu, frame_bytes) as u64);
        let frames = (self.recorder.frames).at_least(
            &self.gpu,
            held as usize * frame_bytes,
            Gpu::STORAGE,
        )?;
        for first_block in (0..blocks).step_by(held as usize) {
            self.run_phases(vec![Dispatch {
                header: Header {
                    first_block,
                    ..dispatch.header
                },
                grid: [held.min(blocks - first_block) as u32, 1],
                frames: Some(&frames),
                ..dispatch
            }])?;
        }
        Ok(())
    }

    /// Runs launches that have frames, and that meet if they are several.
    pub(super) fn run_phases(&mut self, mut launches: Vec<Dispatch<'_>>) -> Result<(), Stop> {
        let meets = launches.len() > 1;
        launches
            .iter_mut()
            .for_each(|launch| launch.header.meets = meets.into());
        let mut looks = 0;
        while !launches.is_empty() {
            let mut all = Vec::new();
            for launch in &mut launches {
                let is_guessed =
                    !meets && !launch.pipeline.interface.waits && launch.header.block_count > 1;
                all.push(self.advance(launch, if is_guessed { guess(looks) } else { 1 })?);
            }
            looks = u32::saturating_add(looks, 1);
            let can_go_on = |signals: &Signals| signals.is_waiting || signals.is_at_barrier;
            let is_stuck = |signals: &Signals| {
                !signals.has_stirred && (signals.is_waiting || !signals.is_at_barrier)
            };
            let (have_met, gives_up) = (!all.iter().any(can_go_on), all.iter().all(is_stuck));
            let mut all = all.iter();
            launches.retain_mut(|Dispatch { header, .. }| {
                let signals = all.next().expect("each has signalled");
                header.passes = u32::from(signals.is_at_barrier && !signals.is_waiting);
                (header.meetings, header.gives_up) = (have_met.into(), gives_up.into());
                can_go_on(signals) || signals.is_at_meeting
            });
        }
        Ok(())
    }

    fn advance(&mut self, launch: &mut Dispatch<'_>, phases: u32) -> Result<Signals, Stop> {
        for _ in 0..phases {
            // A block that is alone need not stop for the others.
            if launch.header.block_count == 1 {
                launch.header.passes = u32::MAX;
            }
            self.dispatch(launch)?;
            (launch.header.resumes, launch.header.passes) = (1, 1);
        }
        self.flush()?;
        Ok(self.signals.clone())
    }
}
