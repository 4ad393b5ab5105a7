//! Submits a program's tasks to a context.

use std::panic;

use warploom::prelude::*;
use warploom::{Contents, KernelCall, Result};

use crate::kernels::{self, HALO, hash, pattern, springs};
use crate::model::blend_slices;
use crate::part::{Form, Part};
use crate::program::{Access, Adder, Blend, Runner, Task, Work};
use crate::store::{Store, Token, Word};

impl Store {
    /// `ctx` is on the task's place, if it names one.
    pub fn submit(&self, ctx: &Context, task: &Task) -> Result<()> {
        let ctx = &ctx.partitioned(match task.salt % 3 {
            0 => Partitioner::blocked(),
            1 => Partitioner::cyclic(),
            _ => Partitioner::tiled(3),
        });
        let (salt, own_place) = (task.salt, task.place.map(|_| ctx));
        match &task.work {
            Work::Blend(blend) if blend.runner == Runner::Host => {
                self.blend_on_host(ctx, salt, blend)
            }
            Work::Blend(blend) => self.blend(ctx, salt, blend),
            Work::Tally { from, bins, adder } => self.tally(ctx, from, bins, *adder),
            Work::Stencil { from, into, tile } => {
                // A single place would ignore the partitioner.
                let grid = ctx.on(&ctx.place().repeat(2));
                let call = kernels::stencil(salt, &self.row(from), &self.row(into));
                (grid.partitioned(Partitioner::tiled(*tile).halo(HALO)))
                    .parallel_for(into.len(), call)
            }
            Work::Pack { from, pairs, flags } => {
                let call = kernels::pack(&self.cuboid(from), &self.row(pairs), &self.row(flags));
                ctx.parallel_for(pairs.len().max(flags.len()), call)
            }
            Work::Unpack { pairs, flags, into } => {
                let (pairs, flags, into) =
                    (self.cuboid(pairs), self.cuboid(flags), self.cuboid(into));
                ctx.parallel_for(into.shape(), kernels::unpack(&pairs, &flags, &into))
            }
            Work::CountDown { counter, flag } => ctx.parallel_for(
                1,
                kernels::count_down(&self.scalar(counter), &self.scalar(flag)),
            ),
            Work::Fill(into) => {
                for_type_of!(into, |handle| fill(own_place, &handle(self, into), salt))
            }
            Work::Write(into) => for_type_of!(into, |handle| {
                handle(self, into).write(pattern(salt, into.len()).map(Word::from_word).collect())
            }),
            Work::Copy { from, into } => for_type_of!(@u32, into, handle, match own_place {
                Some(ctx) => ctx.copy(&handle(self, from), &handle(self, into)),
                None => handle(self, into).copy_from(&handle(self, from)),
            }),
        }
    }

    fn blend(&self, ctx: &Context, salt: u32, blend: &Blend) -> Result<()> {
        let [a, b] = blend.from.each_ref().map(|part| self.cuboid(part));
        let into = self.cuboid(&blend.into.0);
        if blend.runner == Runner::Cooperative {
            let call = kernels::update_together(salt, blend.trap, &a, &b, &into);
            return ctx.launch(con(3).con(8), self.ordered(call, blend));
        }
        let call = match (blend.runner, blend.into.1) {
            (Runner::Doomed, _) => kernels::doomed(&a, &b, &into),
            (_, Access::Overwrite) => kernels::overwrite(salt, blend.trap, &a, &b, &into),
            _ => kernels::update(salt, blend.trap, &a, &b, &into),
        };
        ctx.parallel_for(into.shape(), self.ordered(call, blend))
    }

    fn ordered<I>(&self, call: KernelCall<I>, blend: &Blend) -> KernelCall<I> {
        match &blend.token {
            None => call,
            Some((token, Access::Read)) => call.ordered_by(self.token(token).0.input()),
            Some((token, _)) => call.ordered_by(self.token(token).0.in_out()),
        }
    }

    fn blend_on_host(&self, ctx: &Context, salt: u32, blend: &Blend) -> Result<()> {
        let [a, b] = blend
            .from
            .each_ref()
            .map(|part| self.cuboid::<u32>(part).input());
        let (into, access, trap) = (self.cuboid::<u32>(&blend.into.0), blend.into.1, blend.trap);
        let token = blend
            .token
            .as_ref()
            .map(|(part, access)| (self.token(part), *access));
        let into_if = |wanted| (access == wanted).then_some(&into);
        let token_if = |wanted| {
            token
                .iter()
                .filter(move |(_, access)| *access == wanted)
                .map(|(token, _)| &token.0)
        };
        // Of each kind of access there are none or one.
        let into = (
            Vec::from_iter(into_if(Access::Update).map(Data::in_out)),
            Vec::from_iter(into_if(Access::Overwrite).map(Data::output)),
        );
        let order = (
            Vec::from_iter(token_if(Access::Read).map(Data::input)),
            Vec::from_iter(token_if(Access::Update).map(Data::in_out)),
            Vec::from_iter(token_if(Access::Overwrite).map(Data::output)),
        );
        let word = token.map(|(Token(_, word), access)| (word, access));
        ctx.host_task(
            (a, b, into, order),
            move |(a, b, (updated, overwritten), _)| {
                let mut mixed = salt;
                // Only the token orders these accesses.
                if let Some((word, access)) = &word {
                    let old = access.reads().then(|| word.load(Ordering::Relaxed));
                    mixed = hash(salt, old.unwrap_or(0));
                    if access.writes() {
                        word.store(mixed, Ordering::Relaxed);
                    }
                }
                for into in updated.into_iter().chain(overwritten) {
                    blend_slices(mixed, [a, b], into, access);
                }
                if springs(trap, a[0]) {
                    // Unlike `panic!`, this prints nothing.
                    panic::resume_unwind(Box::new(format!("trap {salt} sprang")));
                }
            },
        )
    }

    fn tally(&self, ctx: &Context, from: &Part, bins: &Part, adder: Adder) -> Result<()> {
        let (words, row) = (self.cuboid(from), self.row(bins));
        let total = self.scalar(bins);
        let call = match (adder, bins.form) {
            (Adder::Atomic, _) => kernels::add_atomically(&words, &row),
            (Adder::Reduce, Form::Scalar) => kernels::sum(&words, &total),
            (Adder::Reduce, _) => kernels::sum_into_bins(&words, &row),
            (Adder::Accumulate, Form::Scalar) => kernels::sum(&words, &total).accumulate(&total),
            (Adder::Accumulate, _) => kernels::sum_into_bins(&words, &row).accumulate(&row),
        };
        ctx.parallel_for(from.len(), call)
    }
}

fn fill<C>(ctx: Option<&Context>, data: &Data<C>, word: u32) -> Result<()>
where
    C: Contents<Element: Word> + ?Sized,
{
    match ctx {
        Some(ctx) => ctx.fill(data, Word::from_word(word)),
        None => data.fill(Word::from_word(word)),
    }
}
