//! Finds the way to run a job that suits PoCL best.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::client::{Method, Pocl};
use super::{Argument, Group, Job, Launch, Prepared};

const FORMS: &str = include_str!("kernels/forms.cl");

/// A candidate is timed at most this often, and the best time counts.
const ROUNDS: u32 = 5;
/// No further round starts after this long.
const PATIENCE: Duration = Duration::from_millis(40);

/// Which of the two peers.
#[derive(Clone, Copy)]
pub enum Tuning {
    /// Guards, `int` indices, the usual size of group, and PoCL's default method.
    Textbook,
    /// The fastest form and method at the usual size of group, and then the fastest size for those.
    Tuned,
}

/// How the source is written. See `forms.cl`.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    Textbook,
    Lean,
    Unrolled,
}

#[derive(Clone, Copy)]
struct Candidate<'a> {
    kernel: &'a str,
    method: Method,
    form: Form,
    group: Group,
}

impl<'a> Job<'a> {
    pub fn prepare(&self, tuning: Tuning) -> Result<Prepared> {
        let best = match tuning {
            Tuning::Textbook => self.best_textbook()?,
            Tuning::Tuned => self.best_tuned()?,
        };
        // The trial has changed its buffers, so the race gets new ones.
        let mut pocl = self.start(best.method)?;
        self.load(&mut pocl, best)?;
        Ok(Prepared {
            pocl,
            group: best.group,
            last_buffer: self.buffers.len() - 1,
        })
    }

    fn textbook(&self, kernel: &'a str) -> Candidate<'a> {
        Candidate {
            kernel,
            method: Method::Loops,
            form: Form::Textbook,
            group: self.groups[0],
        }
    }

    fn best_textbook(&self) -> Result<Candidate<'a>> {
        let candidates = Vec::from_iter(self.kernels.iter().map(|kernel| self.textbook(kernel)));
        if let [only] = candidates[..] {
            return Ok(only);
        }
        let mut pocl = self.start(Method::Loops)?;
        let times = candidates
            .into_iter()
            .map(|each| self.time(&mut pocl, each));
        Ok(fastest(&times.collect::<Result<Vec<_>>>()?))
    }

    fn best_tuned(&self) -> Result<Candidate<'a>> {
        let mut forms = vec![Form::Textbook, Form::Lean];
        forms.extend(self.source.contains("UNROLL").then_some(Form::Unrolled));
        let mut other_groups = &self.groups[1..];
        if cfg!(test) {
            // Each candidate costs a compile, so tests take one form and one other size.
            forms.drain(..forms.len() - 1);
            other_groups = &other_groups[..1];
        }
        let methods = [Method::Loops, Method::Continuations];
        let mut processes = [self.start(methods[0])?, self.start(methods[1])?];
        let mut time = |each: Candidate<'a>| self.time(&mut processes[each.method as usize], each);
        let mut times = Vec::new();
        for kernel in self.kernels {
            let (textbook, first) = (self.textbook(kernel), times.len());
            for method in methods {
                for &form in &forms {
                    times.push(time(Candidate {
                        method,
                        form,
                        ..textbook
                    })?);
                }
            }
            let best = fastest(&times[first..]);
            for &group in other_groups {
                times.push(time(Candidate { group, ..best })?);
            }
        }
        Ok(fastest(&times))
    }

    fn time(&self, pocl: &mut Pocl, candidate: Candidate<'a>) -> Result<Timed<'a>> {
        self.load(pocl, candidate)?;
        // PoCL compiles at the first launch.
        pocl.run(1)?;
        let (start, mut least) = (Instant::now(), Duration::MAX);
        for _ in 0..ROUNDS {
            let round_start = Instant::now();
            pocl.run(1)?;
            least = least.min(round_start.elapsed());
            if start.elapsed() > PATIENCE {
                break;
            }
        }
        Ok((candidate, least))
    }

    fn start(&self, method: Method) -> Result<Pocl> {
        let mut pocl = Pocl::start(method)?;
        (self.buffers.iter()).try_for_each(|contents| pocl.add_buffer(contents))?;
        Ok(pocl)
    }

    fn load(&self, pocl: &mut Pocl, candidate: Candidate<'_>) -> Result<()> {
        let Candidate { form, group, .. } = candidate;
        let needed = (self.items)(group);
        let items = [0, 1].map(|axis| needed[axis].next_multiple_of(group[axis]));
        let definitions = [
            ("GROUP_WIDTH", group[0]),
            (
                "GUARDED",
                (form == Form::Textbook || items != needed).into(),
            ),
            ("LEAN", (form != Form::Textbook).into()),
            ("UNROLLED", (form == Form::Unrolled).into()),
        ];
        let definitions = definitions.map(|(name, value)| format!("#define {name} {value}\n"));
        let buffers = (0..self.buffers.len()).map(Argument::Buffer);
        let words = self.words.iter().copied().map(Argument::Word);
        let launch = Launch {
            kernel: candidate.kernel.to_owned(),
            arguments: buffers.chain(words).collect(),
            items,
            group,
        };
        pocl.prepare(&(definitions.concat() + FORMS + self.source), &[launch])
    }
}

type Timed<'a> = (Candidate<'a>, Duration);

fn fastest<'a>(times: &[Timed<'a>]) -> Candidate<'a> {
    let fastest = times.iter().min_by_key(|(_, time)| time);
    fastest.expect("a job has a kernel").0
}
