//! What the speed of a handler rests on, checked with no clock.

use std::sync::mpsc;

use warploom::actor::ActorCall;
use warploom::prelude::*;
use warploom_ir::Op;
use warploom_ir::analysis::{contains, may_wait};

use crate::places::watched;

type Handler = fn(&Data<[u32]>) -> ActorCall<ActorId, (), [u32]>;

#[actor]
fn sends(me: Actor<ActorId>, refusals: &mut u32, to: ActorId) {
    *refusals += u32::from(me.send(to, me.tick()).is_err());
}

#[actor]
fn glances(me: Actor<ActorId>, taken: &mut u32, _: ActorId) {
    *taken += u32::from(me.try_recv().is_some());
}

#[actor]
fn insists(me: Actor<ActorId>, _: &mut u32, to: ActorId) {
    while me.send(to, 0_u32).is_err() {}
}

fn waits(threads: usize, handler: Handler) -> bool {
    let (sender, kernels) = mpsc::channel();
    let ctx = watched(move |kernel| {
        sender.send(kernel.clone()).unwrap();
        Ok(())
    });
    ctx.spawn(con(threads), handler(&ctx.data(vec![0])))
        .unwrap();
    let kernel = kernels.recv().unwrap();
    assert!(kernel.cycles.is_some());
    contains(
        &kernel.body,
        |op| matches!(op, Op::Loop(body) if may_wait(&kernel, body)),
    )
}

/// A loop that may wait makes a block take turns on the CPU. It may also be abandoned after a fault,
/// which must not happen to a thread that has reserved room for a message.
#[test]
fn only_a_handler_that_spins_is_taken_to_wait() {
    let handlers: [Handler; 3] = [|s| sends(s), |s| glances(s), |s| insists(s)];
    for threads in [1, 64] {
        assert_eq!(
            handlers.map(|handler| waits(threads, handler)),
            [false, false, true]
        );
    }
}
