//! Works out once how some launches on one site depend on each other, so that they can be run again
//! and again as a single task.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use warploom_ir::Access;

use super::graph::Instance;
use super::history::{Edge, History};
use super::region::join_spans;
use super::tiling::Tiling;
use super::{Call, Datum, Label, Origin, Part, Program, Region, Task, Use, Work};

/// Launches, with their data numbered in order of first use.
pub(super) struct Outline<'t> {
    tasks: &'t [Task],
    /// Each with the parameter that it is first given for.
    data: Vec<(&'t Arc<Datum>, &'static str)>,
    /// The number of each use's datum, task by task.
    numbers: Vec<usize>,
}

/// It names no datum, so it serves for any launches that have the same [`Outline::key`].
pub(super) struct Schedule {
    pub steps: Vec<Step>,
    /// Each once.
    pub programs: Vec<Arc<Program>>,
    /// The runs of elements that the steps use, each with its datum's number. They do not overlap.
    spans: Vec<(usize, Range<usize>)>,
    pub pieces: Vec<Piece>,
    pub once: Arc<Instance>,
    pub looping: Instance,
}

#[derive(Default)]
pub(super) struct Step {
    /// As in [`warploom_hal::Step`].
    pub after: Vec<usize>,
    pub guards: Vec<usize>,
    /// Each with the span that it is in.
    pub views: Vec<(usize, Region)>,
}

/// Elements that all the steps treat alike.
pub(super) struct Piece {
    pub span: usize,
    region: Region,
    /// The steps that read what it held before the run.
    pub first_readers: Vec<usize>,
    /// The last step to write it.
    pub writer: Option<usize>,
}

/// A schedule with its data and values. The uses of its task are the flag, if any, then the pieces.
#[derive(Clone)]
pub(crate) struct Replay {
    pub(super) schedule: Arc<Schedule>,
    pub(super) calls: Arc<[Call]>,
    /// One for each span.
    pub(super) footprint: Vec<Part>,
    /// If it is a loop, the span that its flag is in.
    pub(super) flag: Option<usize>,
}

fn call(task: &Task) -> &Call {
    match &task.work {
        Work::Launch(call) => call,
        _ => unreachable!("only launches suit a graph"),
    }
}

impl<'t> Outline<'t> {
    pub fn of(tasks: &'t [Task]) -> Self {
        let (mut data, mut known) = (Vec::new(), FxHashMap::default());
        let number = |Use {
                          part, parameter, ..
                      }: &'t Use| {
            *known.entry(part.datum.id).or_insert_with(|| {
                data.push((&part.datum, *parameter));
                data.len() - 1
            })
        };
        let numbers = tasks
            .iter()
            .flat_map(|task| &task.uses)
            .map(number)
            .collect();
        Self {
            tasks,
            data,
            numbers,
        }
    }

    /// Each use, with its step and its datum's number.
    fn uses(&self) -> impl Iterator<Item = ((usize, &Use), usize)> {
        let steps = self.tasks.iter().enumerate();
        let uses = steps.flat_map(|(step, task)| task.uses.iter().map(move |used| (step, used)));
        uses.zip(self.numbers.iter().copied())
    }

    fn kernel_words(&self) -> Vec<usize> {
        let calls = self.tasks.iter().map(call);
        let kernels = calls.flat_map(|call| [call.program.id, call.concurrency as usize]);
        [self.tasks[0].site.id.0, self.tasks.len()]
            .into_iter()
            .chain(kernels)
            .collect()
    }

    /// Equal for launches that have the same schedule.
    pub fn key(&self) -> Vec<usize> {
        let mut words = self.kernel_words();
        for ((step, Use { part, access, .. }), datum) in self.uses() {
            words.extend([step, datum, *access as usize, part.region.start]);
            words.extend(part.region.shape.into_iter().chain(part.region.strides));
        }
        words
    }

    /// Equal for launches whose graphs differ only in their arguments.
    pub fn graph_key(&self, schedule: &Schedule) -> Vec<usize> {
        let mut words = self.kernel_words();
        for edges in schedule.steps.iter().flat_map(|s| [&s.after, &s.guards]) {
            words.push(edges.len());
            words.extend(edges);
        }
        words
    }

    pub fn schedule(&self) -> Schedule {
        let spans = self
            .uses()
            .map(|((_, used), datum)| (datum, used.part.span()));
        let mut spans: Vec<_> = spans.collect();
        join_spans(&mut spans, |&datum| datum as u64);
        let span_of = |datum: usize, region: &Region| {
            spans.partition_point(|(of, span)| (*of, span.start) <= (datum, region.start)) - 1
        };

        let blank = |(datum, _): &(&Arc<Datum>, _)| Tiling::new(datum.size.len, History::default());
        let mut histories: Vec<_> = self.data.iter().map(blank).collect();
        let mut steps: Vec<_> = self.tasks.iter().map(|_| Step::default()).collect();
        for ((number, Use { part, access, .. }), datum) in self.uses() {
            let step = &mut steps[number];
            step.views.push((span_of(datum, &part.region), part.region));
            histories[datum].touch(&part.region, number, *access, |earlier, edge| match edge {
                Edge::Follows => step.after.push(earlier),
                Edge::Consumes if part.datum.name.origin == Origin::History => {}
                Edge::Consumes => step.guards.push(earlier),
            });
        }
        drop_needless_edges(&mut steps);

        let mut pieces = Vec::new();
        for (number, (history, (datum, _))) in histories.iter_mut().zip(&self.data).enumerate() {
            history.visit(&datum.size.whole(), |region, cell| {
                if cell.writer.is_some() || !cell.first_readers.is_empty() {
                    pieces.push(Piece {
                        span: span_of(number, region),
                        region: *region,
                        first_readers: std::mem::take(&mut cell.first_readers),
                        writer: cell.writer,
                    });
                }
            });
        }
        let mut programs: Vec<_> = self
            .tasks
            .iter()
            .map(|t| Arc::clone(&call(t).program))
            .collect();
        programs.sort_unstable_by_key(|program| program.id);
        programs.dedup_by_key(|program| program.id);
        Schedule {
            steps,
            programs,
            spans,
            pieces,
            once: Arc::default(),
            looping: Instance::default(),
        }
    }

    /// The task that runs these launches by a schedule that suits them.
    pub fn task(&self, schedule: Arc<Schedule>, name: Arc<str>) -> Task {
        let part = |datum: usize, region| Part {
            datum: Arc::clone(self.data[datum].0),
            region,
        };
        let used = |piece: &Piece| {
            let (datum, _) = schedule.spans[piece.span];
            Use {
                part: part(datum, piece.region),
                access: match (piece.first_readers.is_empty(), piece.writer) {
                    (_, None) => Access::Read,
                    (false, Some(_)) => Access::ReadWrite,
                    (true, Some(_)) => Access::Overwrite,
                },
                parameter: self.data[datum].1,
            }
        };
        let spans = schedule.spans.iter().cloned();
        Task {
            label: Label::untimed(name),
            site: Arc::clone(&self.tasks[0].site),
            uses: schedule.pieces.iter().map(used).collect(),
            work: Work::Replay(Replay {
                calls: self.tasks.iter().map(call).cloned().collect(),
                footprint: spans
                    .map(|(datum, span)| part(datum, Region::row(span)))
                    .collect(),
                flag: None,
                schedule,
            }),
        }
    }
}

/// Drops repeats, and each edge that goes round a path of two.
fn drop_needless_edges(steps: &mut [Step]) {
    let mut implied = FxHashSet::default();
    for number in 0..steps.len() {
        let (earlier, [step, ..]) = steps.split_at_mut(number) else {
            unreachable!("the step is one of them")
        };
        for edges in [&mut step.after, &mut step.guards] {
            edges.sort_unstable();
            edges.dedup();
        }
        if step.after.len() > 1 {
            implied.clear();
            implied.extend(
                step.after
                    .iter()
                    .flat_map(|&other| earlier[other].after.iter().copied()),
            );
            step.after.retain(|other| !implied.contains(other));
        }
    }
}
