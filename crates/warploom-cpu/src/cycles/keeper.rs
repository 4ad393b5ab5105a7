//! One of the threads that run stays.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::thread;

use super::backoff::{Backoff, Rest};
use super::clock::{self, Clock, Pulse};
use super::load::{Gauge, Load, Tour};
use super::roster::Roster;
use super::stay::Round;

/// A keeper's whole life.
pub(super) fn serve(roster: &Arc<Roster>) {
    let pulse = Arc::default();
    let mut keeper = Keeper {
        roster,
        pulse: &pulse,
        clock: Clock::new(&pulse),
        gauge: Gauge::new(0),
        backoff: Backoff::default(),
    };
    while roster.wait_for_duty(&pulse) {
        keeper.gauge = Gauge::new(clock::now());
        while keeper.tour_present_stays().is_continue() {}
    }
}

struct Keeper<'a> {
    roster: &'a Arc<Roster>,
    pulse: &'a Arc<Pulse>,
    clock: Clock<'a>,
    gauge: Gauge,
    backoff: Backoff,
}

impl Keeper<'_> {
    /// Makes tours until a stay comes or goes. Breaks if it has gone off duty.
    fn tour_present_stays(&mut self) -> ControlFlow<()> {
        let (edition, stays) = self.roster.stays_or_leave(self.pulse)?;
        let mut rounds = Vec::from_iter(stays.iter().map(|stay| Round::new(stay)));
        self.clock.read();
        self.backoff.reset(self.clock.now());
        loop {
            let mut tour = Tour::default();
            for round in &mut rounds {
                round.make(&mut self.clock, &mut tour);
            }
            match self.gauge.add(&tour, self.clock.now()) {
                Some(Load::Light) => self.roster.leave_if_spare(self.pulse)?,
                Some(Load::Excessive) => self.roster.call_for_help(),
                Some(Load::Full) | None => {}
            }
            if self.roster.edition() != edition || rounds.iter().any(Round::has_ended) {
                return ControlFlow::Continue(());
            }
            let Some(rest) = self.backoff.after(tour.activity, self.clock.now()) else {
                // Time passes even if the tour made no cycle.
                self.clock.tick();
                continue;
            };
            self.clock.rest(|| match rest {
                Rest::Yield => thread::yield_now(),
                Rest::Nap(length) => self.roster.nap(length, edition),
            });
            self.backoff.rested(rest, self.clock.now());
        }
    }
}
