//! Starts a group of actors.

use std::any::type_name;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use parking_lot::Mutex;
use warploom_hal::{self as hal, Buffer, Concurrency, Launch, Mapped, Venue, View};
use warploom_ir::Cycles;

use super::codec::Codec;
use super::demand::Demand;
use super::group::{Group, Launches, Padded, States, Types};
use super::office::{Lease, failure, upload};
use super::post::Post;
use super::system::System;
use super::{ActorRef, Actors, oversized};
use crate::actor::memory::{
    Head, Label, MOST_IDS, Plan, Receipt, Ring, counts, desk, entry, tag, words_of,
};
use crate::actor::{ActorCall, ActorId, Clock, MAX_MESSAGE_BYTES};
use crate::call::{Bound, Extent};
use crate::flow::Site;
use crate::front::resident::Visit;
use crate::plan::Visitor;
use crate::{Contents, Context, Element, Error, ErrorKind, Hierarchy, Result};

const MOST_MAILBOX: usize = 1 << 20;

impl Context {
    /// Starts a group of [actors](mod@crate::actor) on this handle's place: one for each element or row of the
    /// call's states, each with a block of `threads`, such as `con(32)`.
    ///
    /// It waits for the call's data and takes copies of them, which are the group's own. The actors then
    /// run until they are stopped, or until the context and all handles to its actors have been dropped.
    ///
    /// # Errors
    ///
    /// [`InvalidInput`](ErrorKind::InvalidInput) if there are no states, or if the mailbox or `threads`
    /// will not do. [`Limit`](ErrorKind::Limit) if a message or a reply is over [`MAX_MESSAGE_BYTES`], or
    /// the place cannot hold the group. The failure of any of the call's data.
    pub fn spawn<M: Element, R: Element, S: Contents + ?Sized>(
        &self,
        threads: Hierarchy,
        call: ActorCall<M, R, S>,
    ) -> Result<Actors<M, R, S>> {
        let name = call.bound.name();
        let oversized = [
            (type_name::<M>(), M::__layout()),
            (type_name::<R>(), R::__layout()),
        ]
        .map(|(name, layout)| {
            (layout.size() > MAX_MESSAGE_BYTES).then(|| oversized(name, layout.size()))
        });
        if let Some(problem) = oversized.into_iter().flatten().next() {
            return Err(refusal(ErrorKind::Limit, name, problem));
        }
        let types = Types {
            message: Codec::of::<M>(),
            reply: Codec::of::<R>(),
            letter_words: words_of(&<(Head, M)>::__layout()),
            tags: [tag::<M>(), tag::<R>()],
            names: [type_name::<M>(), type_name::<R>()],
        };
        let tenancy = &self.tenancy().0;
        tenancy.start_postmaster()?;
        let group = tenancy
            .system
            .spawn(self, threads, call.bound, types, call.mailbox)?;
        Ok(Actors::new(group, tenancy))
    }

    /// The handle of the actor with an id, whose messages are `M`s and whose replies are `R`s.
    ///
    /// # Errors
    ///
    /// [`InvalidInput`](ErrorKind::InvalidInput) if the context has no such actor or it has other types,
    /// and [`Stopped`](ErrorKind::Stopped) once its group is gone.
    pub fn actor<M: Element, R: Element>(&self, id: ActorId) -> Result<ActorRef<M, R>> {
        let tenancy = &self.tenancy().0;
        let Some(group) = tenancy.system.group_of(id) else {
            return Err(
                match (1..=tenancy.system.tags.lock().len()).contains(&(id.0 as usize)) {
                    true => Error::new(ErrorKind::Stopped, format!("{id} has been stopped")),
                    false => Error::new(
                        ErrorKind::InvalidInput,
                        format!("this context has no actor {}", id.0),
                    ),
                },
            );
        };
        if group.types.tags != [tag::<M>(), tag::<R>()] {
            let [message, reply] = group.types.names;
            let message = format!(
                "{id} (`{}`) takes `{message}` and replies `{reply}`, not `{}` and `{}`",
                group.name,
                type_name::<M>(),
                type_name::<R>()
            );
            return Err(Error::new(ErrorKind::InvalidInput, message));
        }
        let index = (id.0 - group.plan.first_id) as usize;
        Ok(ActorRef::new(&group, index, tenancy))
    }

    /// The host's clock, which stamps what it sends to actors and hears of what they send back.
    #[must_use]
    pub fn clock(&self) -> &Clock {
        self.tenancy().clock()
    }
}

fn refusal(kind: ErrorKind, name: &str, problem: impl std::fmt::Display) -> Error {
    Error::new(kind, format!("cannot spawn `{name}`: {problem}"))
}

/// The shape of a call's first argument, and the length of its outermost axis.
fn states_of(call: &Bound) -> ([usize; 3], usize) {
    match call.data().next() {
        Some((_, rows)) if rows.extent == Extent::Axes(2) => {
            let [actors, len] = [0, 1].map(|axis| call.values[axis] as usize);
            ([1, actors, len], actors)
        }
        Some((_, elements)) => ([1, 1, elements.part.len()], elements.part.len()),
        None => unreachable!("`#[actor]` binds the states first"),
    }
}

impl System {
    fn spawn(
        self: &Arc<Self>,
        ctx: &Context,
        threads: Hierarchy,
        mut call: Bound,
        types: Types,
        capacity: usize,
    ) -> Result<Arc<Group>> {
        let (name, planner) = (call.name(), ctx.planner()?);
        let site = Arc::clone(planner.single("spawn actors")?);
        let (shape, actors) = states_of(&call);
        if actors == 0 {
            return Err(refusal(
                ErrorKind::InvalidInput,
                name,
                "it has no states, and each actor needs one",
            ));
        }
        if !(1..=MOST_MAILBOX).contains(&capacity) {
            let problem =
                format!("a mailbox holds from 1 to {MOST_MAILBOX} messages, not {capacity}");
            return Err(refusal(ErrorKind::InvalidInput, name, problem));
        }
        call.pack_strides();
        let resident = planner.visitor(&call, threads, actors, Visit::Resident)?;
        let gathering = (resident.habits.gathers)
            .then(|| planner.visitor(&call, threads, actors, Visit::Gathering));
        let gathering = gathering.transpose()?;
        let mut data = Vec::new();
        for (_, argument) in call.data() {
            let copy = self.flow.copy_out(&argument.part)?;
            let bytes = copy.len();
            data.push(whole(upload(&site, copy).map_err(failure(&site))?, bytes));
        }

        let mut tags = self.tags.lock();
        self.retire();
        let visitors = std::iter::once(&resident).chain(&gathering);
        let most = visitors
            .clone()
            .map(|visitor| visitor.most_blocks)
            .min()
            .unwrap_or(0);
        let share = self.check_room(name, &site, actors, most)?;
        if tags.len() + actors >= MOST_IDS {
            let problem = format!(
                "a context gives {} ids in its life, and has given {}",
                MOST_IDS - 1,
                tags.len()
            );
            return Err(refusal(ErrorKind::Limit, name, problem));
        }
        let sent_bytes = visitors
            .map(|visitor| visitor.habits.sent_bytes)
            .max()
            .flatten();
        let mut plan = lay_out(&types, capacity, sent_bytes);
        let lease = self.office(ctx, &tags)?.lease(actors * plan.desk_stride)?;
        (plan.first_id, plan.bell) = (tags.len() as u32 + 1, lease.bell);
        (plan.desks, plan.mail) = (lease.words.start, plan.mail.moved(lease.words.start));
        plan.max_skew = self.clock.allowed_skew();

        let mapped = site
            .device
            .allocate_mapped(actors * plan.mapped_stride)
            .map_err(failure(&site))?;
        let launch = |visitor: Visitor| launch(&site, visitor, actors, &data, (&lease, &mapped));
        let launches = Launches {
            resident: launch(resident).map_err(failure(&site))?,
            gathering: gathering.map(launch).transpose().map_err(failure(&site))?,
            plan_at: call.values.len(),
        };
        let post = |index| {
            Padded(Mutex::new(Post::new(
                &plan,
                index,
                capacity,
                types.reply.words,
            )))
        };
        let group = Arc::new(Group {
            name,
            system: Arc::clone(self),
            posts: (0..actors).map(post).collect(),
            states: States {
                buffer: data[0].buffer.clone(),
                shape,
                bytes: data[0].bytes,
            },
            site,
            types,
            capacity,
            share,
            plan,
            launches,
            mapped,
            residence: Mutex::default(),
            demand: Demand::default(),
            handles: AtomicUsize::new(0),
            lease,
        });
        tags.extend(std::iter::repeat_n(group.types.tags[0], actors));
        self.add(&group);
        self.publish(&group).map(|()| group)
    }

    /// The share of its place that a new group takes, if the others leave that much.
    fn check_room(&self, name: &str, site: &Site, actors: usize, most: usize) -> Result<f64> {
        let competes = |group: &Arc<Group>| {
            let places = site.place.as_single().zip(group.site.place.as_single());
            places.is_some_and(|(ours, theirs)| !ours.is_apart_from(theirs)) && !group.is_over()
        };
        let taken: f64 = self
            .groups()
            .into_iter()
            .filter(competes)
            .map(|group| group.share)
            .sum();
        // A share is a quotient, so the product may fall just short of a whole number.
        let room = ((1.0 - taken) * most as f64 + 1e-6) as usize;
        if actors <= room {
            return Ok(actors as f64 / most as f64);
        }
        let beside = if room < most {
            format!(", and {room} beside the actors that it has")
        } else {
            String::new()
        };
        let problem = format!(
            "{actors} actors must be resident at once, but {} holds {most} of them{beside}; spawn \
             fewer, or give each fewer threads",
            site.place
        );
        Err(refusal(ErrorKind::Limit, name, problem))
    }

    /// Enters a group in each device's directory.
    fn publish(&self, group: &Group) -> Result<()> {
        let mut result = Ok(());
        for office in self.offices() {
            let is_home = Arc::ptr_eq(&office, &group.lease.office);
            let listed = |index: usize| {
                let mut listed = [0; entry::WORDS];
                listed[entry::TAG] = group.types.tags[0];
                if is_home {
                    let ring = group.plan.mail.moved(index * group.plan.desk_stride);
                    (listed[entry::RING], listed[entry::RING_WORDS]) =
                        (ring.start as u64, ring.words as u64);
                    (listed[entry::CAPACITY], listed[entry::BELL]) =
                        (group.capacity as u64, group.plan.bell as u64);
                }
                listed
            };
            let first = group.plan.first_id as usize * entry::WORDS;
            let written = office.write(first, &Vec::from_iter(group.all().flat_map(listed)));
            // Another device's failure is its own actors' to report.
            if is_home {
                result = written;
            }
        }
        result
    }
}

/// The plan of a group whose desks start the arena. `sent_bytes` is its largest message to others.
fn lay_out(types: &Types, capacity: usize, sent_bytes: Option<usize>) -> Plan {
    const LINE: usize = 16;
    let ring = |start: usize, message_words: usize| Ring {
        start,
        words: (capacity * message_words).next_power_of_two().max(LINE),
    };
    let end = |ring: Ring| ring.start + ring.words;
    let parcel_words = sent_bytes.map_or(0, |bytes| Label::WORDS + Head::WORDS + bytes.div_ceil(4));
    let mail = ring(desk::WORDS.next_multiple_of(LINE), types.letter_words);
    let inbox = ring(counts::WORDS, types.letter_words);
    let replies = ring(end(inbox), Receipt::WORDS + types.reply.words);
    let letters = ring(end(replies), parcel_words);
    let parcels = ring(end(letters), parcel_words);
    Plan {
        desk_stride: end(mail),
        mail,
        mapped_stride: end(parcels),
        inbox,
        replies,
        letters,
        parcels,
        ..Plan::default()
    }
}

fn whole(buffer: Buffer, bytes: usize) -> View {
    View {
        buffer,
        offset: 0,
        bytes,
    }
}

fn launch(
    site: &Site,
    visitor: Visitor,
    actors: usize,
    data: &[View],
    (lease, mapped): (&Lease, &Mapped),
) -> hal::Result<Launch> {
    let scratch = |bytes| Ok(whole(site.device.allocate(bytes)?, bytes));
    let cycles = scratch(actors * Cycles::STRIDE * size_of::<u64>())?;
    let stores = [
        lease.office.arena.clone(),
        mapped.view(),
        lease.office.bells.view(),
        cycles,
    ];
    let views = data.iter().cloned().chain(stores).map(Ok);
    Ok(Launch {
        program: visitor.program,
        blocks: actors as u64,
        params: visitor.params,
        views: views
            .chain(visitor.scratch_bytes.into_iter().map(scratch))
            .collect::<hal::Result<_>>()?,
        venue: Venue {
            unit: site.unit.clone(),
            concurrency: Concurrency::Cooperative,
            seat: None,
        },
    })
}
