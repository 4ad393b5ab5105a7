//! Brings the launches of several places together, for one worker to run.

use std::any::Any;
use std::mem;
use std::sync::Arc;

use parking_lot::Mutex;
use warploom_hal::{Meeting, Seat};

/// A `Guest` is a launch that is ready to run.
pub(crate) struct CheckMeeting<Guest> {
    launches: usize,
    /// None once a launch has withdrawn.
    guests: Mutex<Option<Vec<(usize, Guest)>>>,
    /// Ends a guest without running it.
    dismiss: fn(Guest),
}

impl<Guest: Send + 'static> CheckMeeting<Guest> {
    pub fn new(launches: usize, dismiss: fn(Guest)) -> Self {
        Self {
            launches,
            guests: Mutex::new(Some(Vec::new())),
            dismiss,
        }
    }

    /// Gives the last to arrive all the guests, in order of rank, and the others none.
    pub fn arrive(seat: &Seat, guest: Guest) -> Vec<Guest> {
        let meeting: Arc<dyn Any + Send + Sync> = seat.meeting.clone();
        let meeting: Arc<Self> = (meeting.downcast()).expect("a seat is at a checker's meeting");
        let Some(guests) = &mut *meeting.guests.lock() else {
            (meeting.dismiss)(guest);
            return Vec::new();
        };
        guests.push((seat.rank, guest));
        if guests.len() < meeting.launches {
            return Vec::new();
        }
        guests.sort_by_key(|&(rank, _)| rank);
        let all = mem::take(guests).into_iter();
        all.map(|(_, guest)| guest).collect()
    }
}

impl<Guest: Send + 'static> Meeting for CheckMeeting<Guest> {
    fn withdraw(&self, _rank: usize) {
        let guests = self.guests.lock().take().unwrap_or_default();
        (guests.into_iter()).for_each(|(_, guest)| (self.dismiss)(guest));
    }
}
