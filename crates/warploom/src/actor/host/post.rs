//! All that the host knows of one actor. Its methods are given the group's mapped words.

use std::collections::VecDeque;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed};
use std::task::Waker;

use slab::Slab;

use super::codec::{HEAD, Halves, LABEL, RECEIPT};
use super::ring::{Receiver, Sender};
use crate::actor::memory::{Head, Label, Plan, Receipt, counts, is_held};
use crate::actor::{ActorId, Clock};
use crate::{Error, ErrorKind, Result};

/// What has become of an actor.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Status {
    /// It handles its messages.
    Running,
    /// It keeps them until it is resumed.
    Paused,
    /// It takes no more, and handles those that it has.
    Draining,
    /// It has been told to stop, and its handler may still be running.
    Stopping,
    /// It handles no more.
    Stopped,
    /// A fault has stopped it, or its device has failed.
    Failed(Error),
}

/// What a waker waits for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Want {
    RoomToSend,
    RoomToAsk,
    Letter,
}

pub(super) enum Answer {
    Awaited(Option<Waker>),
    Given(Result<Halves>),
    /// Its `Reply` has been dropped.
    Unwanted,
}

/// A message of any type, on its way to the host or through it.
pub(super) struct Parcel {
    pub label: Label,
    pub head: Head,
    pub halves: Halves,
}

pub(super) struct Post {
    pub id: ActorId,
    /// Where its mapped words start.
    base: usize,
    capacity: usize,
    reply_words: usize,
    pub status: Status,
    /// What [`counts::HOLD`] has been set to.
    hold: u64,
    pub inbox: Sender,
    replies: Receiver,
    pub letters: Receiver,
    pub parcels: Receiver,
    pub answers: Slab<Answer>,
    /// The keys of the answers that have yet to come, oldest first.
    asks: VecDeque<usize>,
    /// The numbers of the messages in its inbox for which its group must gather.
    pub gatherings: VecDeque<u64>,
    waiting: Vec<(Want, Waker)>,
    /// To be woken once its lock is released.
    pub due: Vec<Waker>,
    /// Letters that it will never handle, and whether those left in its rings have been added.
    pub undelivered: Vec<Halves>,
    pub is_collected: bool,
}

impl Post {
    pub fn new(plan: &Plan, index: usize, capacity: usize, reply_words: usize) -> Self {
        let base = index * plan.mapped_stride;
        Self {
            id: ActorId(plan.first_id + index as u32),
            base,
            capacity,
            reply_words,
            status: Status::Running,
            hold: 0,
            inbox: Sender::new(plan.inbox.moved(base), base + counts::INBOX_TAKEN, capacity),
            replies: Receiver::new(plan.replies.moved(base), None),
            letters: Receiver::new(plan.letters.moved(base), Some(base + counts::LETTERS_TAKEN)),
            parcels: Receiver::new(plan.parcels.moved(base), Some(base + counts::PARCELS_TAKEN)),
            answers: Slab::new(),
            asks: VecDeque::new(),
            gatherings: VecDeque::new(),
            waiting: Vec::new(),
            due: Vec::new(),
            undelivered: Vec::new(),
            is_collected: false,
        }
    }

    /// Whether it takes new messages.
    pub fn is_open(&self) -> bool {
        matches!(self.status, Status::Running | Status::Paused)
    }

    /// Whether its handler will never run again.
    pub fn is_over(&self) -> bool {
        matches!(self.status, Status::Stopped | Status::Failed(_))
    }

    /// The error for what cannot be done with an actor that is not open.
    pub fn closed(&self, name: &str) -> Error {
        let what = match &self.status {
            Status::Failed(error) => return error.clone().read(),
            Status::Draining => "is being drained, and takes no more messages",
            _ => "has been stopped",
        };
        Error::new(ErrorKind::Stopped, format!("{} (`{name}`) {what}", self.id))
    }

    /// An ask also needs room for its reply.
    pub fn has(&mut self, words: &[AtomicU64], want: Want) -> bool {
        match want {
            Want::RoomToSend => self.inbox.has_room(words),
            Want::RoomToAsk => self.asks.len() < self.capacity && self.inbox.has_room(words),
            Want::Letter => peek(&self.letters, words).is_some(),
        }
    }

    pub fn wait_for(&mut self, want: Want, waker: &Waker) {
        let is_known = |(its, other): &(Want, Waker)| *its == want && other.will_wake(waker);
        if !self.waiting.iter().any(is_known) {
            self.waiting.push((want, waker.clone()));
        }
    }

    /// Makes a waker due, whatever it waits for.
    pub fn release(&mut self, waker: &Waker) {
        let own = self
            .waiting
            .extract_if(.., |(_, other)| other.will_wake(waker));
        self.due.extend(own.map(|(_, waker)| waker));
    }

    pub fn unanswered(&self) -> usize {
        self.asks.len()
    }

    /// The key of the answer to an ask that has just been pushed.
    pub fn expect_answer(&mut self) -> usize {
        let key = self.answers.insert(Answer::Awaited(None));
        self.asks.push_back(key);
        key
    }

    /// Takes the replies that have come.
    pub fn harvest(&mut self, words: &[AtomicU64], clock: &Clock) {
        let len = Receipt::WORDS + self.reply_words;
        while !self.asks.is_empty()
            && let Some(halves) = self.replies.peek(words, len)
        {
            self.replies.advance(words, len);
            let (receipt, reply) = halves.split_at(Receipt::WORDS);
            let Receipt { time, asks } = RECEIPT.decode(receipt);
            clock.observe(time);
            (0..asks).for_each(|_| self.answer(Ok(Halves::from_slice(reply))));
        }
    }

    fn answer(&mut self, result: Result<Halves>) {
        let Some(key) = self.asks.pop_front() else {
            return;
        };
        match std::mem::replace(&mut self.answers[key], Answer::Given(result)) {
            Answer::Awaited(waker) => self.due.extend(waker),
            Answer::Unwanted | Answer::Given(_) => drop(self.answers.remove(key)),
        }
    }

    /// Makes due each waker whose wait is over, and says whether any others are left.
    pub fn release_waiters(&mut self, words: &[AtomicU64]) -> bool {
        for (want, waker) in std::mem::take(&mut self.waiting) {
            let is_hopeless = self.is_over() || want != Want::Letter && !self.is_open();
            if is_hopeless || self.has(words, want) {
                self.due.push(waker);
            } else {
                self.waiting.push((want, waker));
            }
        }
        let is_awaited = |&key: &usize| matches!(self.answers[key], Answer::Awaited(Some(_)));
        !self.waiting.is_empty() || self.asks.iter().any(is_awaited)
    }

    /// Tells the actor to begin no more handlers, or to go on, as its status asks.
    pub fn renew_hold(&mut self, words: &[AtomicU64]) {
        let must_hold = !matches!(self.status, Status::Running | Status::Draining);
        if must_hold != self.is_held() {
            self.hold += 1;
            words[self.base + counts::HOLD].store(self.hold, Relaxed);
        }
    }

    pub fn is_held(&self) -> bool {
        is_held(self.hold)
    }

    /// Whether it is held and knows it, so that its handler is not running.
    pub fn has_halted(&self, words: &[AtomicU64]) -> bool {
        self.is_held() && words[self.base + counts::HOLD_SEEN].load(Acquire) == self.hold
    }

    /// Whether its next message from the host is one for which its group must gather.
    pub fn is_at_gathering(&mut self, words: &[AtomicU64]) -> bool {
        let next = self.gatherings.front().copied();
        next.is_some_and(|next| next == self.inbox.taken(words))
    }

    /// Whether a resident launch would find a message from the host for it.
    pub fn has_work(&mut self, words: &[AtomicU64]) -> bool {
        !self.is_held()
            && self.inbox.taken(words) < self.inbox.given
            && !self.is_at_gathering(words)
    }

    /// Its handler will never run again, and its replies have been taken.
    pub fn end(&mut self, status: Status, name: &str) {
        let error = match &status {
            Status::Failed(error) => error.clone(),
            _ => {
                let message = format!("{} (`{name}`) was stopped before it replied", self.id);
                Error::new(ErrorKind::Stopped, message)
            }
        };
        self.status = status;
        self.gatherings.clear();
        (0..self.asks.len()).for_each(|_| self.answer(Err(error.clone())));
        self.due
            .extend(self.waiting.drain(..).map(|(_, waker)| waker));
    }
}

/// The next parcel in a ring, if all of it has come.
pub(super) fn peek(ring: &Receiver, words: &[AtomicU64]) -> Option<Parcel> {
    let label: Label = LABEL.decode(&ring.peek(words, Label::WORDS)?);
    let all = ring.peek(words, Parcel::words(label))?;
    let (head, halves) = all[Label::WORDS..].split_at(Head::WORDS);
    Some(Parcel {
        label,
        head: HEAD.decode(head),
        halves: Halves::from_slice(halves),
    })
}

impl Parcel {
    /// Those that one with this label takes in its ring.
    pub fn words(label: Label) -> usize {
        Label::WORDS + Head::WORDS + label.words as usize
    }
}
