//! Runs tasks one by one, element by element, with no replicas, parts or graphs.

use std::collections::HashSet;

use crate::kernels::{HALO, hash, pattern, springs};
use crate::ledger::{Cause, Culprits, Ledger};
use crate::part::{Kind, Part, SLOTS, Slot};
use crate::program::{Access, Blend, Runner, Task, Work};

#[derive(Clone)]
enum Element {
    Unwritten,
    Value(u32),
    Spoilt(Culprits),
}

/// What a read is to give.
#[derive(Debug)]
pub enum Expected {
    Values(Vec<u32>),
    Failure(Culprits),
    Refusal,
}

/// The datum in each slot. A recording keeps those that there were when it was made.
pub type Names = [usize; SLOTS];

#[derive(Default)]
pub struct Model {
    data: Vec<Vec<Element>>,
    pub names: Names,
    pub ledger: Ledger,
}

impl Model {
    pub fn remake(&mut self, slot: Slot, len: usize, salt: Option<u32>) {
        let value = |word| Element::Value(Kind::of(slot).narrow(word));
        self.names[slot] = self.data.len();
        self.data.push(match (Kind::of(slot), salt) {
            (Kind::Token, _) => vec![value(0)],
            (_, Some(salt)) => pattern(salt, len).map(value).collect(),
            (_, None) => vec![Element::Unwritten; len],
        });
    }

    pub fn read(&self, names: &Names, part: &Part) -> Expected {
        self.gather(part.indices().map(|index| (names[part.slot], index)))
    }

    fn gather(&self, addresses: impl IntoIterator<Item = (usize, usize)>) -> Expected {
        let (mut values, mut culprits) = (Vec::new(), Culprits::new());
        for (datum, index) in addresses {
            match &self.data[datum][index] {
                Element::Unwritten => return Expected::Refusal,
                Element::Value(value) => values.push(*value),
                Element::Spoilt(more) => culprits.extend(more),
            }
        }
        match culprits.is_empty() {
            true => Expected::Values(values),
            false => Expected::Failure(culprits),
        }
    }

    /// All that some tasks read, less what the earlier ones among them write.
    pub fn inputs(&self, names: &Names, tasks: &[Task]) -> Expected {
        let (mut read, mut written) = (Vec::new(), HashSet::new());
        for (part, access) in tasks.iter().flat_map(|task| task.work.uses()) {
            let addresses = || part.indices().map(|index| (names[part.slot], index));
            if access.reads() {
                read.extend(addresses().filter(|address| !written.contains(address)));
            }
            if access.writes() && tasks.len() > 1 {
                written.extend(addresses());
            }
        }
        self.gather(read)
    }

    /// Runs tasks that read nothing unwritten, and returns the failures that spoilt any.
    pub fn run(&mut self, names: &Names, tasks: &[Task]) -> Culprits {
        let mut all = Culprits::new();
        for task in &Vec::from_iter(tasks.iter().flat_map(Task::pieces)) {
            match self.outputs(names, task) {
                Ok(outputs) => task.work.written().zip(outputs).for_each(|(part, words)| {
                    for (index, word) in part.indices().zip(words) {
                        let value = Kind::of(part.slot).narrow(word);
                        self.data[names[part.slot]][index] = Element::Value(value);
                    }
                }),
                Err(culprits) => {
                    self.spoil(names, task, &culprits);
                    all.extend(culprits);
                }
            }
        }
        all
    }

    pub fn spoil(&mut self, names: &Names, task: &Task, culprits: &Culprits) {
        for part in task.work.written() {
            let elements = &mut self.data[names[part.slot]];
            (part.indices()).for_each(|index| elements[index] = Element::Spoilt(culprits.clone()));
        }
    }

    /// Returns the failures of the last round, or of the flag.
    pub fn run_while(&mut self, names: &Names, tasks: &[Task], flag: &Part) -> Culprits {
        loop {
            let culprits = match self.read(names, flag) {
                Expected::Values(flag) if flag == [0] => return Culprits::new(),
                Expected::Values(_) => self.run(names, tasks),
                Expected::Failure(culprits) => culprits,
                Expected::Refusal => unreachable!("the flag is set first"),
            };
            if !culprits.is_empty() {
                return culprits;
            }
        }
    }

    fn outputs(&mut self, names: &Names, task: &Task) -> Result<Vec<Vec<u32>>, Culprits> {
        let (mut inputs, mut culprits) = (Vec::new(), Culprits::new());
        for (part, access) in task.work.uses() {
            match access.reads().then(|| self.read(names, part)) {
                None => inputs.push(vec![0; part.len()]),
                Some(Expected::Values(values)) => inputs.push(values),
                Some(Expected::Failure(more)) => culprits.extend(more),
                Some(Expected::Refusal) => unreachable!("such a task is refused"),
            }
        }
        match culprits.is_empty() {
            true => compute(task, &inputs).map_err(|cause| self.ledger.add(cause)),
            false => Err(culprits),
        }
    }
}

/// The new contents of each use that is written, from the old contents of all. Those that are
/// overwritten are given as zeros.
fn compute(&Task { salt, ref work, .. }: &Task, old: &[Vec<u32>]) -> Result<Vec<Vec<u32>>, Cause> {
    let nth = |used: usize, n: usize| old[used][n % old[used].len()];
    let each = |used: usize, new: &dyn Fn(usize) -> u32| (0..old[used].len()).map(new).collect();
    Ok(match work {
        Work::Blend(blend) => return compute_blend(blend, salt, old),
        Work::Tally { .. } => {
            let share = |bin| old[0].iter().skip(bin).step_by(old[1].len()).copied();
            vec![each(1, &|bin| {
                share(bin).fold(old[1][bin], u32::wrapping_add)
            })]
        }
        Work::Stencil { .. } => {
            let from = &old[0][old[0].len() - old[1].len() - HALO..];
            vec![each(1, &|n| hash(hash(salt, from[n]), from[n + HALO]))]
        }
        Work::Pack { .. } => vec![each(1, &|n| nth(0, n)), each(2, &|n| nth(0, n))],
        Work::Unpack { .. } => vec![each(2, &|n| hash(nth(0, n), nth(1, n)))],
        Work::CountDown { .. } => {
            let left = old[0][0].saturating_sub(1);
            vec![vec![left], vec![u32::from(left > 0)]]
        }
        Work::Fill(_) => vec![each(0, &|_| salt)],
        Work::Write(into) => vec![pattern(salt, into.len()).collect()],
        Work::Copy { .. } => vec![old[0].clone()],
    })
}

fn compute_blend(blend: &Blend, mut salt: u32, old: &[Vec<u32>]) -> Result<Vec<Vec<u32>>, Cause> {
    match (blend.runner, springs(blend.trap, old[0][0])) {
        (Runner::Doomed, _) => return Err(Cause::Compile),
        (Runner::Kernel | Runner::Cooperative, true) => return Err(Cause::Fault(salt)),
        (Runner::Host, true) => return Err(Cause::Panic(salt)),
        (_, false) => {}
    }
    let mut token = old.get(3).cloned();
    if let Some(token) = token.as_mut().filter(|_| blend.runner == Runner::Host) {
        salt = hash(salt, token[0]);
        token[0] = salt;
    }
    let mut into = old[2].clone();
    blend_slices(salt, [&old[0], &old[1]], &mut into, blend.into.1);
    Ok([into].into_iter().chain(token).collect())
}

pub fn blend_slices(salt: u32, [a, b]: [&[u32]; 2], into: &mut [u32], access: Access) {
    for (n, element) in into.iter_mut().enumerate() {
        let new = hash(hash(salt, a[n % a.len()]), b[n % b.len()]);
        *element = if access.reads() {
            hash(new, *element)
        } else {
            new
        };
    }
}
