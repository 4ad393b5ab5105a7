//! Pausing and stopping actors, and what may be done with them then.

use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::time::{Duration, Instant};

use super::codec::Halves;
use super::group::Group;
use super::post::{Post, Status};
use super::residence::Stay;
use super::ring;
use super::wait::poll;
use crate::actor::memory::{Ring, desk, entry};
use crate::{Error, ErrorKind, Result};

/// How long a sender may take to write a message for which it has reserved room.
const WRITER_PATIENCE: Duration = Duration::from_secs(10);

/// The time that a call has for all its waits.
#[derive(Clone, Copy)]
struct Deadline {
    verb: &'static str,
    timeout: Duration,
    began: Instant,
}

impl Deadline {
    fn to(verb: &'static str, timeout: Duration) -> Self {
        let began = Instant::now();
        Self {
            verb,
            timeout,
            began,
        }
    }

    fn left(self) -> Duration {
        self.timeout.saturating_sub(self.began.elapsed())
    }
}

impl Group {
    pub fn ids_of(&self, actors: Range<usize>) -> Range<u32> {
        self.plan.first_id + actors.start as u32..self.plan.first_id + actors.end as u32
    }

    /// Tends the group, and brings each hold and status up to date. Gives whether it was parked, unless
    /// another thread has its residence.
    pub fn attend(&self, actors: Range<usize>) -> Option<bool> {
        let mut residence = self.residence.try_lock()?;
        self.tend(&mut residence);
        let (words, is_parked) = (self.words(), matches!(residence.stay, Stay::Parked));
        if matches!(residence.stay, Stay::Gathering(_)) {
            return Some(false);
        }
        for index in actors {
            self.with_post_quietly(index, |post| {
                post.renew_hold(words);
                if post.status == Status::Stopping && (is_parked || post.has_halted(words)) {
                    post.harvest(words, &self.system.clock);
                    post.end(Status::Stopped, self.name);
                    // A broadcast may have been waiting for it.
                    self.demand.want();
                    self.system.nudge();
                }
            });
        }
        Some(is_parked)
    }

    /// Waits until `is_done` holds for each of these actors, given whether the group is parked.
    fn wait_until(
        &self,
        actors: Range<usize>,
        deadline: Deadline,
        mut is_done: impl FnMut(&mut Post, bool) -> bool,
    ) -> Result<()> {
        let mut waited_for = actors.start;
        let attempt = || {
            let is_parked = self.attend(actors.clone())?;
            let mut is_done =
                |&index: &usize| self.with_post(index, |post| is_done(post, is_parked));
            let first_left = actors.clone().find(|index| !is_done(index));
            waited_for = first_left.unwrap_or(waited_for);
            first_left.is_none().then_some(())
        };
        let done = poll(deadline.left(), attempt);
        self.system.nudge();
        done.ok_or_else(|| self.late(waited_for, deadline))
    }

    /// Has kernels' sends to these actors refused.
    fn close(&self, actors: Range<usize>, deadline: Deadline) -> Result<()> {
        let closed = self
            .system
            .close_within(self, actors.clone(), deadline.left());
        closed.unwrap_or_else(|| Err(self.late(actors.start, deadline)))
    }

    fn late(&self, index: usize, Deadline { verb, timeout, .. }: Deadline) -> Error {
        let message = format!(
            "actor {} (`{}`) did not {verb} within {timeout:?}; its handler is still running or \
             waiting, or its device is busy",
            self.plan.first_id as usize + index,
            self.name
        );
        Error::new(ErrorKind::Timeout, message)
    }

    /// Gives a new status to each of these actors for which `change` has one. They change as one, or a
    /// broadcast could reach only those that had yet to close.
    fn change_status(&self, actors: Range<usize>, change: impl Fn(&Status) -> Option<Status>) {
        self.with_posts(actors, |post| {
            if let Some(status) = change(&post.status) {
                post.status = status;
                post.release_waiters(self.words());
            }
        });
    }

    /// The error of one actor that is not open. In a larger set, such actors are passed over.
    pub fn require_open(&self, index: usize) -> Result<()> {
        self.with_post(index, |post| match post.is_open() {
            true => Ok(()),
            false => Err(post.closed(self.name)),
        })
    }

    pub fn pause(&self, actors: Range<usize>, timeout: Duration) -> Result<()> {
        self.change_status(actors.clone(), |status| {
            (*status == Status::Running).then_some(Status::Paused)
        });
        self.wait_until(actors, Deadline::to("pause", timeout), |post, is_parked| {
            post.status != Status::Paused
                || is_parked && post.is_held()
                || post.has_halted(self.words())
        })
    }

    pub fn resume(&self, actors: Range<usize>) {
        self.change_status(actors.clone(), |status| {
            (*status == Status::Paused).then_some(Status::Running)
        });
        self.release(actors);
    }

    /// Lets go of each actor whose status allows that, even in a gathering, which has no held member.
    fn release(&self, actors: Range<usize>) {
        for index in actors {
            self.with_post(index, |post| {
                if matches!(post.status, Status::Running | Status::Draining) {
                    post.renew_hold(self.words());
                }
            });
        }
        // It may have mail from its device, of which the end of a launch would not tell.
        self.demand.want();
        self.rouse();
    }

    pub fn stop(&self, actors: Range<usize>, timeout: Duration) -> Result<()> {
        self.stop_by(actors, Deadline::to("stop", timeout))
    }

    fn stop_by(&self, actors: Range<usize>, deadline: Deadline) -> Result<()> {
        self.change_status(actors.clone(), |status| match status {
            Status::Running | Status::Paused | Status::Draining => Some(Status::Stopping),
            _ => None,
        });
        // Holds come first, as the device may be too busy to close the mailboxes at once.
        self.attend(actors.clone());
        self.system.nudge();
        self.close(actors.clone(), deadline)?;
        self.wait_until(actors, deadline, |post, _| post.is_over())
    }

    pub fn drain(&self, actors: Range<usize>, timeout: Duration) -> Result<()> {
        let deadline = Deadline::to("drain", timeout);
        self.change_status(actors.clone(), |status| {
            matches!(status, Status::Running | Status::Paused).then_some(Status::Draining)
        });
        self.release(actors.clone());
        self.close(actors.clone(), deadline)?;
        for index in actors.clone() {
            let is_drained = || {
                self.is_drained(index)
                    .map(|is| is.then_some(()))
                    .transpose()
            };
            poll(deadline.left(), is_drained).unwrap_or_else(|| Err(self.late(index, deadline)))?;
        }
        self.stop_by(actors, deadline)
    }

    /// Whether a closed actor has begun its last message, or never will.
    fn is_drained(&self, index: usize) -> Result<bool> {
        let (is_draining, has_letters) = self.with_post(index, |post| {
            let has_letters = post.inbox.taken(self.words()) < post.inbox.given;
            (post.status == Status::Draining, has_letters)
        });
        Ok(!is_draining || !has_letters && self.device_mail(index)?.is_empty())
    }

    /// The numbers of the messages from its device that an actor has not taken.
    fn device_mail(&self, index: usize) -> Result<Range<u64>> {
        let id = self.plan.first_id as usize + index;
        let listed = self.lease.office.read(id * entry::WORDS, entry::WORDS)?;
        Ok(listed[entry::TAKEN]..listed[entry::GIVEN] % entry::CLOSED)
    }

    /// Adds what is left in the rings of an actor that is over to its undelivered letters.
    pub fn collect(&self, index: usize) -> Result<()> {
        if self.with_post_quietly(index, |post| post.is_collected) {
            return Ok(());
        }
        let (office, len) = (&self.lease.office, self.types.letter_words);
        self.close(index..index + 1, Deadline::to("stop", Duration::MAX))?;
        let own = index * self.plan.desk_stride;
        let taken = office.read(self.plan.desks + own + desk::TAKEN, 2)?;
        let (ring, given) = (self.plan.mail.moved(own), self.device_mail(index)?.end);
        let copy = Ring { start: 0, ..ring };
        let read_mail = || -> Result<Option<Vec<Halves>>> {
            let words = office.read(ring.start, if taken[1] < given { ring.words } else { 0 })?;
            let words: Vec<_> = words.into_iter().map(AtomicU64::new).collect();
            Ok((taken[1]..given)
                .map(|n| ring::read(&words, copy, n as usize * len, len))
                .collect())
        };
        let mail = poll(WRITER_PATIENCE, || read_mail().transpose()).unwrap_or_else(|| {
            let message = format!(
                "a sender to an actor of `{}` never finished its message",
                self.name
            );
            Err(Error::new(ErrorKind::Device, message))
        })?;
        self.with_post_quietly(index, |post| {
            if !std::mem::replace(&mut post.is_collected, true) {
                let left = (taken[0]..post.inbox.given)
                    .filter_map(|n| post.inbox.look_back(self.words(), n, len));
                let left: Vec<_> = left.chain(mail).collect();
                post.undelivered.splice(..0, left);
            }
        });
        Ok(())
    }

    /// Calls `then` while the group is parked, and no other thread can launch it.
    pub fn while_parked<T>(
        &self,
        timeout: Duration,
        then: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        self.residence.lock().visitors += 1;
        let parked = poll(timeout, || {
            let mut residence = self.residence.lock();
            self.tend(&mut residence);
            matches!(residence.stay, Stay::Parked).then_some(residence)
        });
        let result = parked.map_or_else(
            || {
                let message = format!(
                    "the actors of `{}` did not all finish their messages within {timeout:?}",
                    self.name
                );
                Err(Error::new(ErrorKind::Timeout, message))
            },
            |_residence| then(),
        );
        let mut residence = self.residence.lock();
        residence.visitors -= 1;
        // Or else a thread that polls the states could keep them from ever changing.
        self.tend(&mut residence);
        self.system.nudge();
        result
    }
}
