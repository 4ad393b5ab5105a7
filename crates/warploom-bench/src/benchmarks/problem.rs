//! A workload apart from any peer, so that each of its peers meets the same inputs and the same check.

use anyhow::{Context as _, Result};
use warploom::Context;

use crate::peers::Rival;
use crate::race::{Race, Times};

/// Does the work this many times, and returns when that is complete.
pub type Work<'a> = &'a mut dyn FnMut(u32) -> Result<()>;

/// It holds no large inputs, but draws them whenever they are needed, the same each time.
pub trait Problem {
    /// Of its result.
    type Value;

    fn race(&self) -> Race;

    /// Sets up Warploom's side, lends it to `drive` for the race, and gives its result.
    fn solve(
        &self,
        ctx: &Context,
        drive: impl FnOnce(Work<'_>) -> Result<()>,
    ) -> Result<Vec<Self::Value>>;

    /// Fails unless this is the result of all the race's repeats.
    fn check(&self, found: &[Self::Value]) -> Result<()>;

    fn against(&self, ctx: &Context, mut peer: impl Rival<Self::Value>) -> Result<Times> {
        let mut times = None;
        let ours = self.solve(ctx, |ours| {
            times = Some(self.race().run(ours, |repeats| peer.run(repeats))?);
            Ok(())
        })?;
        self.check(&ours).context("Warploom's result")?;
        drop(ours);
        self.check(&peer.output()?).context("the peer's result")?;
        times.context("the race was not run")
    }
}

/// Runs Warploom's side with no peer, and shows that the check passes its result but not a spoilt one.
#[cfg(test)]
#[track_caller]
pub fn assert_right_alone<P: Problem>(problem: &P, spoil: impl FnOnce(&mut [P::Value])) {
    assert_right_alone_on(&Context::new().unwrap(), problem, spoil);
}

#[cfg(test)]
#[track_caller]
pub fn assert_right_alone_on<P: Problem>(
    ctx: &Context,
    problem: &P,
    spoil: impl FnOnce(&mut [P::Value]),
) {
    let race = problem.race();
    let mut samples = 0..race.total_repeats() / race.repeats;
    let drive = |ours: Work<'_>| samples.try_for_each(|_| ours(race.repeats));
    let mut found = problem.solve(ctx, drive).unwrap();
    problem.check(&found).unwrap();
    assert!(problem.check(&found[1..]).is_err(), "a short result passes");
    spoil(&mut found);
    assert!(problem.check(&found).is_err(), "a spoilt result passes");
}
