//! Tasks that are kept to be run again.
//!
//! Each run of launches on one site is a *stage* with a schedule, and so is each other task alone. A
//! replay submits the stages. Only a recording that is one schedule can loop on its device.

use std::slice;
use std::sync::Arc;

use warploom_ir::Access;

use super::op::{Link, Op, Outcome};
use super::pins::Pins;
use super::region::covers;
use super::schedule::Outline;
use super::{FlowHandle, Part, Task, Use, Work};
use crate::{Capability, Error, ErrorKind, Result, inside};

pub(crate) struct Recorded {
    stages: Vec<Task>,
    /// How many calls it was made from.
    calls: u64,
    pins: Pins,
    flow: FlowHandle,
}

impl Recorded {
    /// Gives the tasks' data room on their sites, for as long as this lives.
    pub fn new(flow: &FlowHandle, tasks: &[Task], calls: u64, name: &Arc<str>) -> Result<Self> {
        let joins =
            |a: &Task, b: &Task| a.suits_a_graph() && b.suits_a_graph() && a.site.id == b.site.id;
        let stage = |stage: &[Task]| match stage {
            [alone] if tasks.len() > 1 || !alone.suits_a_graph() => alone.clone(),
            launches => {
                let outline = Outline::of(launches);
                outline.task(Arc::new(outline.schedule()), Arc::clone(name))
            }
        };
        let mut recorded = Self {
            stages: tasks.chunk_by(joins).map(stage).collect(),
            calls,
            pins: Pins::default(),
            flow: flow.clone(),
        };
        let mut residents: Vec<_> = recorded.stages.iter().flat_map(Task::residents).collect();
        residents.sort_by_key(|(site, _)| site.memory.0);
        let mut locked = flow.lock();
        // Gathered tasks were promised the room that there is now.
        locked.flush();
        let mut groups = residents.chunk_by(|(a, _), (b, _)| a.memory == b.memory);
        let pinned = groups.try_for_each(|group| {
            let (site, parts) = (group[0].0, group.iter().map(|(_, part)| *part));
            let refusal = || format!("cannot keep the data of `{name}` on {}", site.place);
            locked.check_fit(site, parts.clone(), refusal)?;
            let pinned = locked.pin(site, parts, &mut recorded.pins);
            pinned.map_err(|error| Error::from_device(refusal(), &error))
        });
        drop(locked);
        pinned.map(|()| recorded)
    }

    pub fn replay(&self) -> Result<()> {
        self.submit(&self.stages).map(drop)
    }

    /// Replays it, waits, and returns the first error in any of its tasks.
    pub fn replay_and_wait(&self) -> Result<()> {
        let ops = self.submit(&self.stages)?;
        let mut locked = self.flow.lock();
        ops.iter().for_each(|op| locked.wait_for(op));
        let error = ops.iter().find_map(|op| match op.outcome.get() {
            Some(Outcome::Mixed(errors)) => errors.iter().flatten().next().cloned(),
            _ => Link::to(op).error().cloned(),
        });
        error.map_or(Ok(()), |error| Err(error.read()))
    }

    /// Refuses a flag that no task in it writes, since a loop on that would never end.
    pub fn check_flag(&self, flag: &Part) -> Result<()> {
        let mut uses = self.stages.iter().flat_map(|stage| &stage.uses);
        if uses.any(|used| used.access.writes() && used.part.overlaps(flag)) {
            return Ok(());
        }
        let message = format!(
            "cannot loop on {}: no task in the recording writes it, so the loop could never end",
            flag.datum.name
        );
        Err(Error::new(ErrorKind::InvalidInput, message))
    }

    /// Why its device cannot run it as a loop, if it cannot.
    pub fn obstacle_to_looping(&self) -> Option<String> {
        let is_launches =
            |stage: &Task| matches!(stage.work, Work::Replay(_)) || stage.suits_a_graph();
        if let Some(stage) = self.stages.iter().find(|stage| !is_launches(stage)) {
            let kind = match stage.work {
                Work::Host(_) => "runs on the host",
                Work::Stream(_) => "is a stream task",
                Work::Gang(_) => "runs on several places",
                _ => "is timed",
            };
            return Some(format!("its task `{}` {kind}", stage.label.name));
        }
        match &self.stages[..] {
            [first, second, ..] => Some(format!(
                "it has tasks on both {} and {}",
                first.site.place, second.site.place
            )),
            stages => (stages.first()?.site.device.info())
                .lack_of(Capability::DeviceLoops)
                .map(str::to_owned),
        }
    }

    /// Submits the loop. There is no obstacle, and the flag has been checked.
    pub fn replay_while(&self, flag: &Part) -> Result<()> {
        let mut task = self.stages[0].clone();
        if let Work::Replay(replay) = &mut task.work {
            let holds_flag = |span: &Part| {
                Arc::ptr_eq(&span.datum, &flag.datum) && covers(&span.span(), &flag.span())
            };
            replay.flag = replay.footprint.iter().position(holds_flag);
        }
        let tested = Use {
            part: flag.clone(),
            access: Access::Read,
            parameter: "flag",
        };
        task.uses.insert(0, tested);
        self.flow.lock().spoil_unwritten(&task);
        self.submit(slice::from_ref(&task)).map(drop)
    }

    fn submit(&self, stages: &[Task]) -> Result<Vec<Arc<Op>>> {
        inside::may_replay()?;
        let mut locked = self.flow.lock();
        locked.make_room();
        locked.admit(stages)?;
        locked.counters.tasks += self.calls;
        locked.flush();
        Ok(stages.iter().map(|stage| locked.lower(stage)).collect())
    }
}

impl Drop for Recorded {
    fn drop(&mut self) {
        self.flow.lock().unpin(&mut self.pins);
    }
}
