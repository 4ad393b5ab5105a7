//! Ways to repeat an attempt until it succeeds.

use std::ops::Range;
use std::sync::Arc;
use std::task::{Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use super::actor_ref::Handle;
use super::group::Group;
use super::messages::Attempt;
use crate::Result;

/// A resident actor answers well within this. After it, the thread lets others have its core.
const SPIN: Duration = Duration::from_micros(5);

/// A parked one answers well within this. After it, the thread sleeps until it is woken.
const YIELD: Duration = Duration::from_micros(100);

/// So that the clock is not read for each.
const ATTEMPTS_AT_A_TIME: usize = 16;

/// The sleep between two attempts for which there is no waker.
const NAP: Duration = Duration::from_micros(100);

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

fn unparker() -> Waker {
    Arc::new(Unpark(thread::current())).into()
}

/// Keeps trying for as long as a resident actor should take to answer.
pub(super) fn spin<T>(
    began: Instant,
    timeout: Duration,
    mut attempt: impl FnMut() -> Option<T>,
) -> Option<T> {
    while began.elapsed() < SPIN.min(timeout) {
        for _ in 0..ATTEMPTS_AT_A_TIME {
            std::hint::spin_loop();
            if let done @ Some(_) = attempt() {
                return done;
            }
        }
    }
    None
}

/// Gives `None` if the time runs out.
pub(super) fn block<T>(
    group: &Group,
    timeout: Duration,
    mut attempt: impl FnMut(Option<&Waker>) -> Attempt<T>,
) -> Attempt<T> {
    thread_local!(static UNPARKER: Waker = unparker());
    let first = attempt(None);
    if first.is_some() || timeout.is_zero() {
        return first;
    }
    let began = Instant::now();
    if let done @ Some(_) = spin(began, timeout, || attempt(None)) {
        return done;
    }
    while began.elapsed() < YIELD.min(timeout) {
        group.tend_unless_busy();
        thread::yield_now();
        if let done @ Some(_) = attempt(None) {
            return done;
        }
    }
    // A waker may wait on the postmaster's thread. Nobody else would then relaunch the group or wake it.
    if group.system.is_postmaster() {
        return poll(timeout.saturating_sub(began.elapsed()), || {
            group.tend_unless_busy();
            attempt(None)
        });
    }
    let waker = UNPARKER
        .try_with(Waker::clone)
        .unwrap_or_else(|_| unparker());
    loop {
        let (done, left) = (
            attempt(Some(&waker)),
            timeout.saturating_sub(began.elapsed()),
        );
        if done.is_some() || left.is_zero() {
            return done;
        }
        thread::park_timeout(left.min(Duration::from_secs(3600)));
    }
}

/// `attempt` enlists its waker only with `actors`, of the handle's group.
pub(super) fn future<T>(
    handle: Arc<Handle>,
    actors: Range<usize>,
    mut attempt: impl FnMut(&Arc<Handle>, &Waker) -> Attempt<T>,
) -> impl Future<Output = Result<T>> {
    let mut enlistment = Enlistment {
        handle,
        actors,
        waker: None,
    };
    std::future::poll_fn(move |cx| {
        enlistment.end_unless(|known| known.will_wake(cx.waker()));
        let Some(done) = attempt(&enlistment.handle, cx.waker()) else {
            enlistment.waker.get_or_insert_with(|| cx.waker().clone());
            return Poll::Pending;
        };
        Poll::Ready(done)
    })
}

/// Sees that a future leaves no waker behind. That would keep its task's memory for as long as an actor
/// is silent.
struct Enlistment {
    handle: Arc<Handle>,
    actors: Range<usize>,
    waker: Option<Waker>,
}

impl Enlistment {
    fn end_unless(&mut self, is_current: impl FnOnce(&Waker) -> bool) {
        if let Some(waker) = self.waker.take_if(|waker| !is_current(waker)) {
            self.handle.group.discharge(self.actors.clone(), &waker);
        }
    }
}

impl Drop for Enlistment {
    fn drop(&mut self) {
        self.end_unless(|_| false);
    }
}

/// For what is rare enough to need no waker. Gives `None` if the time runs out.
pub(super) fn poll<T>(timeout: Duration, mut attempt: impl FnMut() -> Option<T>) -> Option<T> {
    let began = Instant::now();
    loop {
        let (done, waited) = (attempt(), began.elapsed());
        if done.is_some() || waited >= timeout {
            return done;
        }
        if waited < YIELD {
            thread::yield_now()
        } else {
            thread::sleep(NAP)
        }
    }
}
