//! Attempts to send to a group's actors and to receive from them. Each gives `None` if it must be made
//! again, and then arranges for any waker that it was given to be woken when that may succeed.

use std::any::type_name;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::task::Waker;

use smallvec::smallvec;

use super::codec::{Codec, HEAD, Halves};
use super::group::Group;
use super::post::{Answer, Parcel, Post, Want, peek};
use crate::actor::memory::{Head, purpose, tag};
use crate::actor::{ActorId, Envelope, Letter};
use crate::{Element, Error, ErrorKind, Result};

pub(super) type Attempt<T> = Option<Result<T>>;

impl Group {
    /// A letter whose head is yet to be written.
    pub fn letter<M: Element>(&self, message: M) -> Halves {
        let mut letter: Halves = smallvec![0; self.types.letter_words];
        self.types
            .message
            .encode(message, &mut letter[Head::WORDS..]);
        letter
    }

    pub fn open_letter<M: Element>(&self, to: ActorId, letter: &[u32]) -> Letter<M> {
        Letter {
            envelope: HEAD.decode::<Head>(letter).envelope(to),
            message: self.types.message.decode(&letter[Head::WORDS..]),
        }
    }

    pub fn send(&self, index: usize, letter: &Halves, waker: Option<&Waker>) -> Attempt<Envelope> {
        self.when_there_is(Want::RoomToSend, index, waker, |post| {
            self.push(post, letter, purpose::TELL, None)
        })
    }

    /// Also gives the key of the answer.
    pub fn ask(
        &self,
        index: usize,
        letter: &Halves,
        waker: Option<&Waker>,
    ) -> Attempt<(Envelope, usize)> {
        self.when_there_is(Want::RoomToAsk, index, waker, |post| {
            (
                self.push(post, letter, purpose::ASK, None),
                post.expect_answer(),
            )
        })
    }

    fn when_there_is<T>(
        &self,
        room: Want,
        index: usize,
        waker: Option<&Waker>,
        push: impl FnOnce(&mut Post) -> T,
    ) -> Attempt<T> {
        let attempt = self.with_post(index, |post| {
            if !post.is_open() {
                return Some(Err(post.closed(self.name)));
            }
            let has_room = post.has(self.words(), room) || {
                post.harvest(self.words(), &self.system.clock);
                post.has(self.words(), room)
            };
            if !has_room {
                self.enlist(post, room, waker);
            }
            has_room.then(|| Ok(push(post)))
        });
        if matches!(attempt, Some(Ok(_))) {
            self.rouse();
        }
        attempt
    }

    /// Stamping under the post's lock keeps the stamps in the order of the ring.
    fn push(
        &self,
        post: &mut Post,
        letter: &Halves,
        purpose: u32,
        correlation: Option<u64>,
    ) -> Envelope {
        let id = self.system.sent.fetch_add(1, Relaxed) + 1;
        let head = Head {
            time: self.system.clock.tick().time,
            id,
            correlation: correlation.unwrap_or(id),
            source: ActorId::HOST,
            purpose,
        };
        let mut letter = Halves::from_slice(letter);
        HEAD.encode(head, &mut letter);
        post.inbox.push(self.words(), &letter);
        head.envelope(post.id)
    }

    fn enlist(&self, post: &mut Post, want: Want, waker: Option<&Waker>) {
        if let Some(waker) = waker {
            post.wait_for(want, waker);
            self.system.nudge();
        }
    }

    /// Lets go of a waker that has been enlisted with any of these actors. It is woken, since another
    /// future of its task may be relying on the same entry.
    pub fn discharge(&self, actors: Range<usize>, waker: &Waker) {
        actors.for_each(|index| self.with_post(index, |post| post.release(waker)));
    }

    /// Sends to all the actors that are open, or to none. Holding all their locks gives broadcasts one order.
    pub fn broadcast(&self, letter: &Halves, waker: Option<&Waker>) -> Attempt<()> {
        let mut posts = self.lock_posts(self.all());
        let closed = posts
            .iter()
            .all(|post| !post.is_open())
            .then(|| posts[0].closed(self.name));
        posts.retain(|post| post.is_open());
        for post in &mut posts {
            if !post.has(self.words(), Want::RoomToSend) {
                self.enlist(post, Want::RoomToSend, waker);
                return None;
            }
        }
        let mut correlation = None;
        for mut post in posts {
            let (number, mut purpose) = (post.inbox.given, purpose::TELL);
            if self.launches.gathering.is_some() {
                post.gatherings.push_back(number);
                purpose = purpose::GATHER;
            }
            correlation = Some(
                self.push(&mut post, letter, purpose, correlation)
                    .correlation,
            );
        }
        self.rouse();
        Some(closed.map_or(Ok(()), Err))
    }

    /// The answer with this key, which is of no more use once this has given it.
    pub fn answer(&self, index: usize, key: usize, waker: Option<&Waker>) -> Attempt<Halves> {
        // To drop a waker may drop a task and its replies, so that waits until the lock is free.
        let mut replaced = None;
        self.with_post(index, |post| {
            post.harvest(self.words(), &self.system.clock);
            if let Answer::Awaited(known) = &mut post.answers[key] {
                if let Some(waker) = waker {
                    replaced = known.replace(waker.clone());
                    self.system.nudge();
                }
                return None;
            }
            match post.answers.remove(key) {
                Answer::Given(result) => Some(result.map_err(Error::read)),
                Answer::Awaited(_) | Answer::Unwanted => {
                    unreachable!("its `Reply` is waiting for it")
                }
            }
        })
    }

    /// Whether an actor is running, and has no more than one ask to answer.
    pub fn is_answering_one(&self, index: usize) -> bool {
        self.with_post_quietly(index, |post| !post.is_held() && post.unanswered() <= 1)
    }

    pub fn discard_answer(&self, index: usize, key: usize) {
        // Its waker is dropped once the lock is free.
        let _old = self.with_post_quietly(index, |post| match post.answers[key] {
            Answer::Given(_) => post.answers.remove(key),
            _ => std::mem::replace(&mut post.answers[key], Answer::Unwanted),
        });
    }

    /// The next letter for the host from any of these actors. They take turns.
    pub fn receive<T: Element>(
        &self,
        actors: Range<usize>,
        codec: &Codec,
        waker: Option<&Waker>,
    ) -> Attempt<Letter<T>> {
        let first = match actors.len() {
            1 => 0,
            len => self.system.turns.fetch_add(1, Relaxed) % len,
        };
        let mut live = 0;
        for index in actors.clone().cycle().skip(first).take(actors.len()) {
            let attempt = self.with_post(index, |post| {
                let Some(parcel) = peek(&post.letters, self.words()) else {
                    if !post.is_over() {
                        live += 1;
                        self.enlist(post, Want::Letter, waker);
                    }
                    return None;
                };
                Some(self.take_letter(post, &parcel, codec))
            });
            if attempt.is_some() {
                return attempt;
            }
        }
        (live == 0).then(|| Err(self.with_post(actors.start, |post| post.closed(self.name))))
    }

    fn take_letter<T: Element>(
        &self,
        post: &mut Post,
        parcel: &Parcel,
        codec: &Codec,
    ) -> Result<Letter<T>> {
        if parcel.label.tag != tag::<T>() {
            let message = format!(
                "the next message from {} (`{}`) is not a `{}`; receive it as the type that was sent",
                post.id,
                self.name,
                type_name::<T>()
            );
            return Err(Error::new(ErrorKind::InvalidInput, message));
        }
        post.letters
            .advance(self.words(), Parcel::words(parcel.label));
        self.system.clock.observe(parcel.head.time);
        Ok(Letter {
            envelope: parcel.head.envelope(ActorId::HOST),
            message: codec.decode(&parcel.halves),
        })
    }

    /// Passes on what an actor of another device has sent, and says whether there was room.
    pub fn accept_parcel(&self, parcel: &Parcel) -> bool {
        let mut letter: Halves = smallvec![0; self.types.letter_words];
        HEAD.encode(parcel.head, &mut letter);
        letter[Head::WORDS..][..parcel.halves.len()].copy_from_slice(&parcel.halves);
        let index = (parcel.label.destination.0 - self.plan.first_id) as usize;
        let is_taken = self.with_post(index, |post| {
            match post.is_open() {
                true if !post.inbox.has_room(self.words()) => return false,
                true => post.inbox.push(self.words(), &letter),
                false => post.undelivered.push(letter),
            }
            true
        });
        if is_taken {
            self.rouse();
        }
        is_taken
    }
}
