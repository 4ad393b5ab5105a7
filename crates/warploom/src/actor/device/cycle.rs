//! One cycle of an actor, which:
//!
//! 1. **Settles**, if a handler has left asks to answer. So there is no answer if any of the handler's
//!    threads has failed.
//! 2. **Arrives**, if the launch is new. It learns whether it is held, and rings its own bell if it has
//!    mail, as the host silenced that for this launch, which may end before the mail is taken.
//! 3. **Polls** one source if it has done neither, and runs the handler if a message is there. The one
//!    cycle of a gathering polls in any case.
//!
//! Every thread reads the desk before the first barrier, and only the first changes it afterwards.

use std::sync::atomic::Ordering::{Relaxed, Release};

use super::access::{
    IDLE, UNFINISHED, WORKED, at_desk, atomic, end_cycle_as, for_each_half, from_halves,
    is_gathering, listed, own_count, own_id, own_mapped, plan, unseal, words, write,
};
use super::inbound::{self, DEVICE, HOST, position_of};
use super::{Actor, handling, time};
use crate::actor::memory::{Head, MOST_HALVES, Receipt, counts, desk, entry, is_held, purpose};
use crate::front::resident::Store;
use crate::lang::in_kernels_only;
use crate::{Block, Element, Thread, device};

/// One poll in this many is of the source that did not give the last message.
const OTHER_SOURCE_PERIOD: u64 = 4;

/// Room for the largest letter, and for the word that says whether the actor is held.
const STAGED: usize = Head::WORDS + MOST_HALVES + 1;

/// Ends the thread.
#[device]
#[intrinsic(|cx, _| cx.unreachable())]
fn leave<T>() -> T {
    in_kernels_only()
}

/// Gives the handler's arguments, or else ends the thread.
#[device]
pub(crate) fn begin<M: Element, R: Element>(t: Thread) -> (Actor<M>, M) {
    let (block, is_first) = (t.block(), t.block().rank() == 0);
    let is_new = *at_desk(desk::LAUNCH) != plan().launch;
    let is_unsettled = *at_desk(desk::IS_UNSETTLED) != 0;
    let has_chores = !is_gathering() && (is_new || is_unsettled);
    let source = choose_source();
    let taken = *at_desk(desk::TAKEN + source);
    let (hold, letter) = fetch::<M>(block, !has_chores, source, taken);

    if is_first && is_unsettled {
        settle::<R>();
    }

    let is_due = |head: Head| !is_held(hold) && (head.purpose == purpose::GATHER) == is_gathering();
    let Some((head, message)) = letter.filter(|&(head, _)| !has_chores && is_due(head)) else {
        if is_first && !is_gathering() {
            if is_new {
                arrive();
            } else if !has_chores {
                count_poll(hold);
                end_cycle_as(IDLE);
            }
        }
        return leave();
    };
    if is_first {
        count_poll(hold);
        (*at_desk(desk::FAVOURED), *at_desk(desk::TAKEN + source)) = (source as u64, taken + 1);
        inbound::publish(source, taken + 1);
        time::observe(head.time);
        end_cycle_as(WORKED);
        if head.purpose == purpose::ASK {
            inbound::unsettle(head);
        }
    }
    block.sync();
    (handling(head.envelope(own_id())), message)
}

/// Keeps the first thread's result, for the cycle that settles.
#[device]
pub(crate) fn finish<R: Element>(t: Thread, reply: R) {
    if t.block().rank() == 0 {
        for_each_half(reply, |n, half| *at_desk(desk::REPLY + n) = u64::from(half));
    }
}

/// A held actor looks only at the host, which is where it will learn that it may go on.
#[device]
fn choose_source() -> usize {
    let is_other = *at_desk(desk::CYCLES) % OTHER_SOURCE_PERIOD == OTHER_SOURCE_PERIOD - 1;
    if is_gathering() || is_held(*at_desk(desk::HOLD)) {
        HOST
    } else {
        (*at_desk(desk::FAVOURED) as usize ^ usize::from(is_other)) % 2
    }
}

/// The host's hold, and a source's next letter. Each thread loads a word, so that all cross the bus
/// together. This is the cycle's first barrier, whether or not it `polls`.
#[device]
fn fetch<M: Element>(
    block: Block,
    polls: bool,
    source: usize,
    taken: u64,
) -> (u64, Option<(Head, M)>) {
    let mut staged = block.shared::<u64, STAGED>();
    let (first, len, known) = (
        position_of::<M>(taken),
        words::<(Head, M)>(),
        *at_desk(desk::HOLD),
    );
    if polls {
        let inbox = own_mapped(plan().inbox);
        for n in (block.rank()..len + 1).step_by(block.size()) {
            staged[n] = match (source, n < len) {
                (HOST, is_letter) => {
                    let hold = inbox.start - plan().inbox.start + counts::HOLD;
                    let word = if is_letter {
                        inbox.word(first + n)
                    } else {
                        hold
                    };
                    atomic(Store::Mapped, word).load(Relaxed)
                }
                (_, true) => inbound::load(DEVICE, first + n),
                (_, false) => known,
            };
        }
    }
    block.sync();
    if polls {
        (staged[len], unseal(first, |n| staged[n]))
    } else {
        (known, None)
    }
}

#[device]
fn count_poll(hold: u64) {
    *at_desk(desk::CYCLES) += 1;
    if hold != *at_desk(desk::HOLD) {
        see_hold(hold);
    }
}

/// The host that sees this also sees every reply so far.
#[device]
fn see_hold(hold: u64) {
    *at_desk(desk::HOLD) = hold;
    own_count(counts::HOLD_SEEN).store(hold, Release);
}

#[device]
fn arrive() {
    *at_desk(desk::LAUNCH) = plan().launch;
    see_hold(own_count(counts::HOLD).load(Relaxed));
    let given = listed(own_id(), entry::GIVEN).load(Relaxed) % entry::CLOSED;
    if !is_held(*at_desk(desk::HOLD)) && given != *at_desk(desk::TAKEN + DEVICE) {
        atomic(Store::Bells, plan().bell).store(1, Relaxed);
    }
    end_cycle_as(UNFINISHED);
}

#[device]
fn settle<R: Element>() {
    let asks = *at_desk(desk::ASKS);
    if asks > 0 {
        let (ring, position) = (own_mapped(plan().replies), *at_desk(desk::REPLIED) as usize);
        let reply = from_halves::<R>(|n| *at_desk(desk::REPLY + n) as u32);
        let after = write(Store::Mapped, ring, position + Receipt::WORDS, reply);
        let time = time::after(0);
        write(Store::Mapped, ring, position, Receipt { time, asks });
        *at_desk(desk::REPLIED) = after as u64;
    }
    for source in [HOST, DEVICE] {
        inbound::publish(source, *at_desk(desk::TAKEN + source));
    }
    (*at_desk(desk::ASKS), *at_desk(desk::IS_UNSETTLED)) = (0, 0);
    end_cycle_as(WORKED);
}
