//! Gets resident launches out of the way of other work, for all the devices in the process.
//!
//! | Who | Holds | Which means |
//! |---|---|---|
//! | A driver call that waits for every kernel | A [`Vacancy`] | No launch is resident on any GPU. It blocks until that is so. |
//! | Work on a stream | A [`Claim`] | Launches that leave it too little [room] are asked to park. It is queued at once, and the GPU starts it when they have gone. |
//! | A resident launch | An [`Admission`] | It is refused if it would be in the way of either. |
//!
//! Refusal cannot be final. A launch that is slow to park may be waiting for one that has, and a stream
//! of claims could starve them all. So now and then the [door] is ajar, and launches start briefly. Only
//! a vacancy that has been granted keeps them out for certain.

mod door;
mod room;

use std::ffi::c_int;
use std::sync::{Arc, Once};
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard};

use crate::meeting::PATIENCE_MS;
use crate::resident::Stay;
use door::Door;
pub(crate) use room::{Footprint, Need, Territory};

/// How long a launch runs that was let in while it is in the way.
const BRIEF_STAY: Duration = Duration::from_micros(500);

const NAP: Duration = Duration::from_micros(50);

static REGISTER: Mutex<Register> = Mutex::new(Register {
    tenants: Vec::new(),
    claims: Vec::new(),
    vacancies_awaited: 0,
    vacancies: 0,
    door: Door::Unused,
});

struct Tenant {
    /// Its admission has another, so nothing is freed under the lock.
    stay: Arc<Stay>,
    footprint: Footprint,
    /// When it was to park, if it is in the way.
    due: Option<Instant>,
}

struct Claims {
    territory: Territory,
    need: Need,
    count: usize,
}

struct Register {
    tenants: Vec<Tenant>,
    claims: Vec<Claims>,
    vacancies_awaited: usize,
    vacancies: usize,
    door: Door,
}

impl Register {
    fn running(&self) -> impl Iterator<Item = &Tenant> + Clone {
        (self.tenants.iter()).filter(|tenant| !tenant.stay.signals.has_ended())
    }

    fn footprints(&self) -> impl Iterator<Item = &Footprint> + Clone {
        self.running().map(|tenant| &tenant.footprint)
    }

    /// How long the slowest launch has been in the way.
    fn overdue(&self, now: Instant) -> Duration {
        let due = self.running().filter_map(|tenant| tenant.due).min();
        due.map_or(Duration::ZERO, |due| now.saturating_duration_since(due))
    }

    fn would_crowd(&self, newcomer: &Footprint) -> bool {
        let all = self.footprints().chain([newcomer]);
        self.claims.iter().any(|claims| {
            claims.territory.overlaps(&newcomer.territory)
                && !claims.need.is_met(&claims.territory, all.clone())
        })
    }

    fn evict(&mut self, is_in_the_way: impl Fn(&Footprint) -> bool) {
        let now = Instant::now();
        let is_ajar = self.door.is_ajar(now, self.overdue(now));
        for tenant in &mut self.tenants {
            if tenant.due.is_none() && is_in_the_way(&tenant.footprint) {
                tenant.stay.signals.park();
                tenant.due = Some(now);
                if !is_ajar {
                    self.door = Door::ShutSince(now);
                }
            }
        }
    }

    fn position_of(&self, territory: &Territory, need: Need) -> Option<usize> {
        (self.claims.iter())
            .position(|claims| claims.need == need && claims.territory == *territory)
    }
}

/// Leave for one launch to be resident.
pub(crate) struct Admission {
    stay: Arc<Stay>,
    /// How long it may ignore a request to park.
    pub grace: Duration,
}

impl Admission {
    pub fn ask(stay: &Arc<Stay>, footprint: Footprint) -> Option<Self> {
        abort_all_at_exit();
        let (register, now) = (&mut *REGISTER.lock(), Instant::now());
        let is_in_the_way =
            register.vacancies_awaited + register.vacancies > 0 || register.would_crowd(&footprint);
        let mut grace = Duration::ZERO;
        if is_in_the_way {
            let overdue = register.overdue(now);
            if !register.door.admits(now, overdue) || register.vacancies > 0 {
                return None;
            }
            stay.signals.park();
            grace = BRIEF_STAY;
        }
        register.tenants.push(Tenant {
            stay: Arc::clone(stay),
            footprint,
            due: is_in_the_way.then_some(now + grace),
        });
        let stay = Arc::clone(stay);
        Some(Self { stay, grace })
    }
}

impl Drop for Admission {
    fn drop(&mut self) {
        (REGISTER.lock().tenants).retain(|tenant| !Arc::ptr_eq(&tenant.stay, &self.stay));
    }
}

/// The room that some work needs until it has ended.
pub(crate) struct Claim(Territory, Need);

impl Claim {
    pub fn new(territory: &Territory, need: Need) -> Self {
        let mut register = REGISTER.lock();
        match register.position_of(territory, need) {
            Some(known) => register.claims[known].count += 1,
            None => register.claims.push(Claims {
                territory: territory.clone(),
                need,
                count: 1,
            }),
        }
        if !need.is_met(territory, register.footprints()) {
            register.evict(|resident| resident.territory.overlaps(territory));
        }
        Self(territory.clone(), need)
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        let mut register = REGISTER.lock();
        let index = (register.position_of(&self.0, self.1)).expect("a claim is in the register");
        register.claims[index].count -= 1;
        if register.claims[index].count == 0 {
            register.claims.swap_remove(index);
        }
    }
}

/// No launch is resident until this is dropped.
pub(crate) struct Vacancy(());

impl Vacancy {
    pub fn begin() -> Self {
        Self::within(Duration::MAX).expect("no launch is overdue for ever")
    }

    /// Gives none if a launch seems stuck, perhaps waiting for this very thread.
    pub fn unless_stuck() -> Option<Self> {
        Self::within(Duration::from_millis(PATIENCE_MS))
    }

    fn within(patience: Duration) -> Option<Self> {
        let mut register = REGISTER.lock();
        register.vacancies_awaited += 1;
        let is_vacant = loop {
            (register.tenants).retain(|tenant| tenant.stay.has_ended() == Ok(false));
            register.evict(|_| true);
            let now = Instant::now();
            let overdue = register.overdue(now);
            if register.tenants.is_empty() && !register.door.is_ajar(now, overdue) {
                break true;
            }
            if overdue > patience {
                break false;
            }
            MutexGuard::unlocked(&mut register, || thread::sleep(NAP));
        };
        register.vacancies_awaited -= 1;
        register.vacancies += usize::from(is_vacant);
        is_vacant.then(|| Self(()))
    }
}

impl Drop for Vacancy {
    fn drop(&mut self) {
        REGISTER.lock().vacancies -= 1;
    }
}

/// Other libraries free their memory as the process exits, which would wait for a launch that is stuck.
fn abort_all_at_exit() {
    unsafe extern "C" {
        safe fn atexit(function: extern "C" fn()) -> c_int;
    }
    extern "C" fn abort_all() {
        if let Some(mut register) = REGISTER.try_lock_for(Duration::from_millis(PATIENCE_MS)) {
            (register.tenants.iter()).for_each(|tenant| tenant.stay.signals.abort());
            // This one never ends.
            register.vacancies += 1;
        }
    }
    static ONCE: Once = Once::new();
    ONCE.call_once(|| _ = atexit(abort_all));
}
