//! Builds the kernel of a group of actors: a handler inside the kernel code of [`crate::actor::device`].

use std::rc::Rc;

use warploom_ir::BinaryOp::{And, Or, Shl, Shr};
use warploom_ir::{Access, Buffer, Cycles, Handle, Input, Memory, Operand, Type};

use super::extras::Cells;
use super::groups::GroupOf;
use super::layout::Layout;
use super::lower::{Lowered, Lowering, message};
use super::value::Val;
use crate::actor::{Handler, MAX_MESSAGE_BYTES, host};
use crate::front::twin::Callee;
use crate::{Element, MemoryScope, SharedElement};

/// How a launch visits a group's actors.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Visit {
    /// It stays, and each makes cycles at its own pace.
    Resident,
    /// It is cooperative, and all handle one broadcast.
    Gathering,
}

/// The buffers that a launch passes after the call's own, in this order.
#[derive(Clone, Copy, Element)]
pub(crate) enum Store {
    Arena,
    Mapped,
    Bells,
    Cycles,
}

pub(crate) struct Resident {
    pub visit: Visit,
    /// The launch passes it after the call's own values.
    pub plan: Val,
    stores: [Handle<Buffer>; 4],
    pub habits: Habits,
}

/// What a handler has turned out to do.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Habits {
    /// The size of the largest message that it sends, if it sends any.
    pub sent_bytes: Option<usize>,
    /// Whether it has a barrier across its group.
    pub gathers: bool,
}

impl Lowering {
    /// `arguments` are the states of all the actors, and then the handler's other arguments.
    pub(super) fn serve(
        &mut self,
        visit: Visit,
        (callee, handler): (Callee, Handler),
        arguments: Vec<Val>,
    ) -> Lowered<()> {
        let plan = host::plan_layout().fill(&mut |ty| self.param("plan", ty));
        let stores = ["arena", "mapped", "bells", "cycles"].map(|name| {
            self.builder.kernel.buffers.push(Buffer {
                name: name.to_owned(),
                element: Type::U64.into(),
                access: Access::ReadWrite,
            })
        });
        let words = stores[Store::Cycles as usize];
        self.builder.kernel.cycles = (visit == Visit::Resident).then_some(Cycles { words });
        self.resident = Some(Resident {
            visit,
            plan,
            stores,
            habits: Habits::default(),
        });

        let thread = Val::from(GroupOf::Launch);
        let begun = self.call((handler.begin)(), vec![thread.clone()])?;
        let begun = self.parts(&begun.pointee())?;
        let (me, message) = (self.read(&begun[0])?, self.read(&begun[1])?);
        let states = self.view(&arguments[0].pointee())?;
        let state = self.at(&states, Input::BlockRank.into()).borrow();
        let arguments = [&[me, state, message], &arguments[1..]].concat();
        let finish = move |cx: &mut Self, reply| {
            cx.call((handler.finish)(), vec![thread.clone(), reply])
                .map(drop)
        };
        self.call_last(callee, arguments, Rc::new(finish))
    }

    pub fn resident(&mut self) -> &mut Resident {
        self.resident
            .as_mut()
            .expect("only a handler has an `Actor`")
    }

    /// Faults at a barrier across a group that has not gathered.
    pub(super) fn require_gathering(&mut self, method: &str) -> Lowered<()> {
        let Some(resident) = self
            .resident
            .as_mut()
            .filter(|r| r.visit == Visit::Resident)
        else {
            return Ok(());
        };
        resident.habits.gathers = true;
        self.fail(message![&*format!(
            "`{method}` waits for the whole group of actors, so it needs a message that came from \
             `broadcast`; to wait for this actor's own threads, call it on their block"
        )])
    }

    /// A reference to a word of one of the stores.
    pub fn resident_word<T: SharedElement>(&mut self, store: &Val, position: &Val) -> Lowered<Val> {
        let store = store.constants().expect("a store is a constant")[0].bits() as usize;
        let is_mapped = [Store::Mapped, Store::Bells]
            .map(|s| s as usize)
            .contains(&store);
        let scope = if is_mapped {
            MemoryScope::System
        } else {
            MemoryScope::Device
        };
        let (memory, position) = (
            Memory::Buffer(self.resident().stores[store]),
            self.scalar(position)?,
        );
        Ok(Cells::of::<T>().at_word(memory, scope, position))
    }

    pub fn note_sent(&mut self, layout: &Layout, name: &str) -> Lowered<()> {
        let bytes = layout.size();
        if bytes > MAX_MESSAGE_BYTES {
            return self.exceed(host::oversized(name, bytes));
        }
        let largest = &mut self.resident().habits.sent_bytes;
        *largest = (*largest).max(Some(bytes));
        Ok(())
    }

    /// Calls a closure with the number and the bits of each 32 of a value, as it would lie in memory.
    pub fn for_each_half(&mut self, layout: &Layout, value: &Val, each: &Val) -> Lowered<Val> {
        let Some(scalars) = value.scalars() else {
            return self.unreachable();
        };
        let mut halves = vec![Operand::constant(0_u32); layout.size().div_ceil(4)];
        for ((offset, ty), scalar) in layout.offsets().into_iter().zip(scalars) {
            let word = self.scalar_to_word(scalar);
            let word = self.binary(And, word, Operand::constant(u64::MAX >> (64 - ty.bits())));
            let word = self.binary(Shl, word, Operand::constant(offset % 4 * 8));
            for (n, half) in halves[offset / 4..][..ty.size().div_ceil(4)]
                .iter_mut()
                .enumerate()
            {
                let part = self.binary(Shr, word, Operand::constant(32 * n));
                let part = self.builder.cast(Type::U32, part);
                *half = self.binary(Or, *half, part);
            }
        }
        for (n, half) in halves.into_iter().enumerate() {
            self.apply(&each.pointee(), vec![Val::constant(n), half.into()])?;
        }
        Ok(Val::unit())
    }

    /// The reverse, given a closure that gives each half.
    pub fn join_halves(&mut self, layout: &Layout, half: &Val) -> Lowered<Val> {
        let mut halves = Vec::new();
        for n in 0..layout.size().div_ceil(4) {
            let half = self.apply(&half.pointee(), vec![Val::constant(n)])?;
            let half = self.scalar(&half)?;
            halves.push(self.builder.cast(Type::U64, half));
        }
        let scalar = |(offset, ty): (usize, Type)| {
            let mut word = self.binary(Shr, halves[offset / 4], Operand::constant(offset % 4 * 8));
            if ty.size() > 4 {
                let high = self.binary(Shl, halves[offset / 4 + 1], Operand::constant(32_usize));
                word = self.binary(Or, word, high);
            }
            self.word_to_scalar(word, ty)
        };
        let scalars: Vec<_> = layout.offsets().into_iter().map(scalar).collect();
        Ok(Val::of(layout, scalars))
    }
}
