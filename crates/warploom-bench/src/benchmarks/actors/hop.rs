//! A token that goes round a ring. The host only starts it, and checks its last value.

use anyhow::{Result, ensure};
use warploom::prelude::*;

use super::threads;
use crate::benchmarks::Size;
use crate::peers::bare;
use crate::peers::tokio::{self, Threads};
use crate::race::{Race, Times};
use crate::script::{TIMEOUT, mix, token_after};

const MEMBERS: usize = 8;

#[derive(Clone, Copy, Element)]
struct Token {
    value: u32,
    /// The members that it has yet to come to.
    hops: u32,
}

#[actor]
fn member(me: Actor<Token>, _state: &mut u32, token: Token) {
    if me.thread().block().rank() == 0 {
        let (value, hops) = (mix(token.value, me.index() as u32), token.hops - 1);
        if hops > 0 {
            let next = me.peer((me.index() + 1) % MEMBERS);
            me.send(next, Token { value, hops }).unwrap();
        } else {
            me.send(ActorId::HOST, value).unwrap();
        }
    }
}

pub fn against_tokio(ctx: &Context, size: Size, threads: Threads) -> Result<Times> {
    let mut ring = tokio::Ring::start(threads, MEMBERS)?;
    against(ctx, size, |hops| ring.pass(hops))
}

pub fn against_cuda(ctx: &Context, size: Size) -> Result<Times> {
    let ring = bare::Ring::open(ctx, MEMBERS)?;
    against(ctx, size, |hops| ring.pass(hops))
}

fn against(ctx: &Context, size: Size, mut peer: impl FnMut(u32) -> Result<u32>) -> Result<Times> {
    let ring = ctx.spawn(threads(ctx), member(&ctx.data(vec![0; MEMBERS])))?;
    let ours = |hops| {
        ring[0].try_send(Token { value: 0, hops })?;
        let last = &ring[(hops as usize - 1) % MEMBERS];
        anyhow::Ok(last.receive::<u32>(TIMEOUT)?.message)
    };
    let repeats = size.pick(20_000, 11);
    let expected = token_after(repeats, MEMBERS);
    let check = |whose: &str, found: u32| {
        ensure!(
            found == expected,
            "{whose} token is {found}, not {expected}"
        );
        Ok(())
    };
    Race::of(repeats).run(
        |hops| check("Warploom's", ours(hops)?),
        |hops| check("the peer's", peer(hops)?),
    )
}
