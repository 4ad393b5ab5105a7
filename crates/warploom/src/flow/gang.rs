//! A launch on several places at once: one task, with an operation on each.

use std::sync::Arc;

use warploom_hal::Seat;

use super::memory::Choice;
use super::op::{Action, Audience, Command, Link, Needs, Op};
use super::placement::Placed;
use super::replica::ReplicaId;
use super::{Call, Label, Locked, Site, Task, Work};

#[derive(Clone)]
pub(crate) struct Gang {
    members: Vec<Member>,
    /// For each of the task's uses, the site in whose memory it must be.
    pub(super) homes: Vec<Arc<Site>>,
    together: Togetherness,
}

#[derive(Clone)]
struct Member {
    site: Arc<Site>,
    call: Call,
    /// Which of the task's uses it has, in its own order.
    uses: Vec<usize>,
}

/// Whether the launches of a gang must run at the same time.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Togetherness {
    Apart,
    Meeting,
}

impl Gang {
    /// Joins one or more launches of a kernel on the members of `grid`. `is_shared` says which of
    /// each one's uses are of the same data, in the grid's memory.
    pub fn task(
        grid: &Arc<Site>,
        launches: Vec<Task>,
        is_shared: &[bool],
        together: Togetherness,
    ) -> Task {
        let label = launches[0].label.clone();
        let (mut uses, mut homes, mut members) = (Vec::new(), Vec::new(), Vec::<Member>::new());
        for Task {
            site,
            work,
            uses: own,
            ..
        } in launches
        {
            let Work::Launch(call) = work else {
                unreachable!("a gang is made of launches")
            };
            let number = |(position, used)| match members.first() {
                Some(first) if is_shared[position] => first.uses[position],
                _ => {
                    uses.push(used);
                    homes.push(Arc::clone(if is_shared[position] { grid } else { &site }));
                    uses.len() - 1
                }
            };
            let uses = own.into_iter().enumerate().map(number).collect();
            members.push(Member { site, call, uses });
        }
        if together == Togetherness::Meeting {
            // Those with a choice of streams go last, so that they can keep off the others'.
            members.sort_by_key(|member| member.site.most_launches);
        }
        Task {
            label,
            site: Arc::clone(grid),
            work: Work::Gang(Self {
                members,
                homes,
                together,
            }),
            uses,
        }
    }

    /// The numbers of the task's uses, in a group for each memory.
    pub(super) fn by_memory(&self) -> Vec<Vec<usize>> {
        let mut numbers: Vec<_> = (0..self.homes.len()).collect();
        let memory = |&number: &usize| self.homes[number].memory.0;
        numbers.sort_by_key(memory);
        numbers
            .chunk_by(|a, b| memory(a) == memory(b))
            .map(<[_]>::to_vec)
            .collect()
    }
}

impl Locked<'_> {
    /// Returns an operation that ends when all the members have, and fails if any does.
    pub(super) fn lower_gang(&mut self, task: &Task, label: &Label, gang: &Gang) -> Arc<Op> {
        let mut placed = Placed::from_elem(ReplicaId(0), task.uses.len());
        for group in gang.by_memory() {
            let parts = group.iter().map(|&number| &task.uses[number].part);
            let replicas = self.place(gang.homes[group[0]].memory, parts, Choice::Idle);
            (group.iter().zip(replicas)).for_each(|(&number, replica)| placed[number] = replica);
        }
        let mut needs = self.needs(task, &placed);
        (gang.members.iter()).for_each(|member| needs.follow(&member.call.program.op));
        // A checker runs all of a gang as one, to see the races between its places.
        let is_checked = (gang.members.iter()).all(|member| member.site.device.info().checks());
        let meets =
            (gang.together == Togetherness::Meeting || is_checked) && gang.members.len() > 1;
        let meeting = meets.then(|| task.site.device.meeting(gang.members.len()));
        let op = match meeting.transpose() {
            Err(error) => self.enqueue(Action::Fail(label.refused_by(&task.site)(error)), needs),
            Ok(meeting) => {
                if meets {
                    needs = self.behind_a_gate(needs);
                }
                let mut all = Needs::default();
                for (rank, Member { site, call, uses }) in gang.members.iter().enumerate() {
                    let span =
                        |&number: &usize| self.span(placed[number], &task.uses[number].part.region);
                    let seat = meeting.clone().map(|meeting| Seat { meeting, rank });
                    let command = Command::Launch(
                        Call {
                            seat,
                            ..call.clone()
                        },
                        uses.iter().map(span).collect(),
                    );
                    let action = Action::Device(Arc::clone(site), label.clone(), command);
                    let op = self.enqueue_as(Op::heard_by(Audience::Gang), action, needs.clone());
                    all.consume(&Link::to(&op), &[0]);
                }
                self.enqueue(Action::Join, all)
            }
        };
        if meets {
            self.last_meeting = Some(Arc::clone(&op));
        }
        self.commit_all(task, &placed, &op);
        op
    }

    /// Launches that meet must all start or all be skipped, so they wait on the host until their inputs
    /// are known. They wait for the meeting before too, which might hold room that one of them needs.
    fn behind_a_gate(&mut self, needs: Needs) -> Needs {
        let mut before = Needs::default();
        needs
            .ops_from(0)
            .chain(&self.last_meeting)
            .for_each(|op| before.follow(op));
        let mut gated = Needs {
            inputs: needs.inputs,
            ..Needs::default()
        };
        gated.follow(&self.enqueue(Action::Join, before));
        gated
    }
}
