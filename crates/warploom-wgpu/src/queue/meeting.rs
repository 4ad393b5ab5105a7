//! Launches on several parts of an adapter that meet at a barrier. They are one job, which joins the queue
//! when the last of them has come, so none needs a roll-call.

use std::any::Any;
use std::sync::Arc;

use parking_lot::Mutex;
use warploom_hal::{Buffer, Error, Event, Launch, Meeting, Order, Result, Seat};

use super::agenda::Job;
use super::completion::Completion;
use super::dispatch::Dispatch;
use super::driver::{Driver, Stop};
use super::launch::prepare;
use super::work::{Call, Work};
use super::{Inbox, Queue};
use crate::gpu::Gpu;

pub(super) struct Table {
    inbox: Arc<Inbox>,
    seats: usize,
    /// That of each launch.
    completion: Arc<Completion>,
    /// None once it has been given to the queue.
    arrivals: Mutex<Option<(Vec<Call>, Vec<Buffer>)>>,
}

impl Meeting for Table {
    /// The others end, in their turn, with nothing to run.
    fn withdraw(&self, _: usize) {
        if self.arrivals.lock().take().is_some() {
            self.queue(Vec::new(), Vec::new(), Order::default());
        }
    }
}

impl Table {
    fn queue(&self, calls: Vec<Call>, buffers: Vec<Buffer>, order: Order<'_>) {
        let job = Job::new(
            Work::Meeting(calls.into()),
            buffers,
            order,
            &self.completion,
        );
        self.inbox.send(|arrivals| arrivals.jobs.push(job));
    }
}

impl Queue {
    pub fn meeting(&self, seats: usize) -> Arc<dyn Meeting> {
        Arc::new(Table {
            inbox: Arc::clone(&self.inbox),
            seats,
            completion: Arc::new(Completion::new(1)),
            arrivals: Mutex::new(Some(Default::default())),
        })
    }

    pub fn seat(&self, launch: &Launch, seat: &Seat, order: Order<'_>) -> Result<Event> {
        self.gpu.check_alive()?;
        let table = (&*seat.meeting as &dyn Any).downcast_ref::<Table>();
        let Some(table) = table.filter(|table| Arc::ptr_eq(&table.inbox, &self.inbox)) else {
            return Err(Error::Unsupported(format!(
                "a launch on the adapter {} cannot meet one on another; make the outermost level `par`",
                self.gpu.abilities.adapter
            )));
        };
        let mut arrivals = table.arrivals.lock();
        if let Some((calls, buffers)) = &mut *arrivals {
            calls.push(Call::of(launch));
            buffers.extend(launch.views.iter().map(|view| view.buffer.clone()));
        }
        if let Some((calls, buffers)) = arrivals.take_if(|(calls, _)| calls.len() == table.seats) {
            table.queue(calls, buffers, order);
        }
        Ok(Event::new(Arc::clone(&table.completion)))
    }
}

impl Driver {
    /// They are launches of one kernel, which has no waves.
    pub(super) fn meet(&mut self, calls: &[Call]) -> Result<(), Stop> {
        let (blocks, mut held) = (calls.iter().map(|call| call.blocks).sum(), Vec::new());
        for call in calls {
            let member = &call.program.members[0];
            self.mark.kernel = Some(member.id);
            let pipeline = prepare(&self.gpu, member, call, blocks)?;
            match pipeline.interface.frame_bytes {
                None => self.launch(call)?,
                Some(bytes) => {
                    let frames = self
                        .gpu
                        .buffer(call.blocks as usize * bytes, Gpu::STORAGE)?;
                    held.push((call, member, pipeline, frames));
                }
            }
        }
        let launches = held
            .iter()
            .map(|(call, member, pipeline, frames)| Dispatch {
                frames: Some(frames),
                ..Dispatch::of(call, member, pipeline, call.blocks)
            });
        self.run_phases(launches.collect())
    }
}
