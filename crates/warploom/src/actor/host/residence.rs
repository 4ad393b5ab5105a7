//! Keeps a group on its device for as long as it has work.
//!
//! A launch may end at any time, and the group is then *parked*. No message is left waiting:
//!
//! - **From the host.** The sender or the end of the launch asks for another, as [`super::demand`] explains.
//! - **From the device.** A sender rings the group's bell after it has written. The bell is silenced only
//!   just before a launch, in which each actor that finds mail rings it again.
//!
//! Whoever launches a group nudges the [postmaster](super::postmaster), which then watches it to its end.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use warploom_hal::{self as hal, Event, Fault, Launch, Order, Residency};

use super::group::Group;
use super::post::{Post, Status};
use crate::Error;
use crate::actor::memory::Plan;
use crate::lang::Writer;

#[derive(Default)]
pub(super) struct Residence {
    pub stay: Stay,
    launches: u64,
    /// How many threads want it parked, to copy its states.
    pub visitors: usize,
}

#[derive(Default)]
pub(super) enum Stay {
    #[default]
    Parked,
    Resident(Box<dyn Residency>),
    Gathering(Event),
}

impl Group {
    /// Makes sure that a launch sees what has just been put in a ring, or changed in a hold.
    pub fn rouse(&self) {
        if self.demand.want_unless_launched() {
            self.tend_unless_busy();
            self.system.nudge();
        }
    }

    pub fn tend_unless_busy(&self) {
        if let Some(mut residence) = self.residence.try_lock() {
            self.tend(&mut residence);
        }
    }

    /// Notices faults and the end of a launch, and makes the next if there is work. It never waits.
    pub fn tend(&self, residence: &mut Residence) {
        let has_gathered = matches!(residence.stay, Stay::Gathering(_));
        if !matches!(residence.stay, Stay::Parked) {
            if !self.has_ended(residence) {
                return;
            }
            residence.stay = Stay::Parked;
            let has_work =
                |index| self.with_post_quietly(index, |post| post.has_work(self.words()));
            self.demand
                .note_end(|| has_gathered || self.all().any(has_work) || self.can_gather());
        }
        let has_mail = self.lease.bell().load(Relaxed) != 0;
        if residence.visitors > 0 || !has_mail && !self.demand.is_wanted() {
            return;
        }
        // A hold cannot change in a gathering, and one gathering may follow another.
        self.renew_holds(self.all());
        // Mail has a turn between two broadcasts.
        let must_gather = !(has_gathered && has_mail) && self.can_gather();
        if let Err(error) = self.launch(residence, must_gather) {
            self.fail_all(&self.device_error(&error));
        }
    }

    fn has_ended(&self, residence: &Residence) -> bool {
        let ended = match &residence.stay {
            Stay::Parked => Ok(true),
            Stay::Resident(residency) => {
                let ended = residency.has_ended();
                for fault in residency.take_faults() {
                    self.fail(fault.block as usize, &self.fault_error(&fault));
                }
                if residence.visitors > 0 || self.can_gather() {
                    residency.park();
                }
                ended
            }
            Stay::Gathering(event) if !event.is_done() => Ok(false),
            Stay::Gathering(event) => event.report().and_then(|report| {
                // The others' handlers may have been cut short.
                if let Some((_, fault)) = report.faults.first() {
                    self.fail_all(&self.fault_error(fault));
                }
                report.check_ran().map(|()| true)
            }),
        };
        ended.unwrap_or_else(|error| {
            self.fail_all(&self.device_error(&error));
            true
        })
    }

    /// Whether there is a broadcast that each actor which was sent it is ready to handle.
    fn can_gather(&self) -> bool {
        if self.launches.gathering.is_none() {
            return false;
        }
        // With all the locks, no broadcast is seen half sent.
        let mut members = self.lock_posts(self.all());
        members.retain(|post| !post.gatherings.is_empty());
        let is_ready = |post: &mut Post| !post.is_held() && post.is_at_gathering(self.words());
        !members.is_empty() && members.iter_mut().all(|post| is_ready(post))
    }

    /// No gathering is running, out of which a hold would take an actor.
    pub fn renew_holds(&self, actors: Range<usize>) {
        actors
            .for_each(|index| self.with_post_quietly(index, |post| post.renew_hold(self.words())));
    }

    fn launch(&self, residence: &mut Residence, must_gather: bool) -> hal::Result<()> {
        self.demand.forget();
        if self.is_over() {
            self.lease.bell().store(0, Relaxed);
            return Ok(());
        }
        residence.launches += 1;
        let (device, launches) = (&self.site.device, &self.launches);
        residence.stay = match launches.gathering.as_ref().filter(|_| must_gather) {
            Some(gathering) => {
                for index in self.all() {
                    self.with_post_quietly(index, |post| post.gatherings.pop_front());
                }
                let order = Order {
                    name: self.name,
                    ..Order::default()
                };
                // SAFETY: as below. No other launch of the group is running.
                Stay::Gathering(unsafe {
                    device.launch(self.planned(gathering, residence), order)
                }?)
            }
            None => {
                self.lease.bell().store(0, Relaxed);
                // SAFETY: the front end checks the handler's accesses, and the plan keeps all others
                // within the group's own memory or the directory. The last launch and each copy have
                // ended, and all else that uses the arena or mapped words does so atomically.
                let residency =
                    unsafe { device.reside(&self.planned(&launches.resident, residence)) }?;
                residency.map_or(Stay::Parked, Stay::Resident)
            }
        };
        match residence.stay {
            Stay::Parked => self.demand.want(),
            _ => {
                self.demand.note_launch();
                self.system.nudge();
            }
        }
        Ok(())
    }

    fn planned(&self, launch: &Launch, residence: &Residence) -> Launch {
        let plan = Writer::bits_of(Plan {
            launch: residence.launches,
            wall: self.system.clock.wall(),
            ..self.plan
        });
        let mut launch = launch.clone();
        launch.params[self.launches.plan_at..][..plan.len()].copy_from_slice(&plan);
        launch
    }

    fn fault_error(&self, fault: &Fault) -> Error {
        let id = u64::from(self.plan.first_id) + fault.block;
        let error = self.system.flow.describe(fault);
        Error::new(error.kind(), format!("actor {id} has stopped, as {error}"))
    }

    fn device_error(&self, error: &hal::Error) -> Error {
        let doing = format!(
            "cannot run the actors of `{}` on {}",
            self.name, self.site.place
        );
        Error::from_device(doing, error)
    }

    fn fail_all(&self, error: &Error) {
        self.all().for_each(|index| self.fail(index, error));
    }

    fn fail(&self, index: usize, error: &Error) {
        let was_live = self.with_post_quietly(index, |post| {
            let was_live = !post.is_over();
            if was_live {
                post.harvest(self.words(), &self.system.clock);
                post.end(Status::Failed(error.clone()), self.name);
                post.renew_hold(self.words());
            }
            was_live
        });
        if was_live {
            // If this fails, so has the device, and no kernel is left to tell.
            self.system.close(self.ids_of(index..index + 1));
            self.system.nudge();
        }
    }
}
