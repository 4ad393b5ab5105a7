//! The params and the memory that a kernel asks of its launch. Each is declared when it is first
//! used, so a kernel pays for no others.

use std::any::{TypeId, type_name};

use warploom_ir::{
    Access, Block, Buffer, Element, Handle, Input, Memory, Operand, Param, Purpose, Reach,
    SharedArray, SharedLen, Type,
};

use super::family::Offspring;
use super::groups::GroupOf;
use super::layout::Layout;
use super::lower::{Lowered, Lowering};
use super::place::{Place, Storage, Stored, View};
use super::resident::Habits;
use super::shape::{ExtraBuffer, ExtraLen, ExtraValue, Partials, Sharers, Tier, Wants};
use super::value::Val;
use crate::{MemoryScope, SharedElement};

/// What has been declared so far.
#[derive(Default)]
pub(crate) struct Extras {
    values: Vec<(ExtraValue, Handle<Param>)>,
    buffers: Vec<ExtraBuffer>,
    /// By [`Tier`].
    scratch: [Option<Scratch>; 3],
    /// The length of the innermost level's, if no param gives it.
    fixed_scratch: Option<usize>,
    /// What [`Lowering::once`] has made.
    made: Vec<((Reach, TypeId), Val)>,
    /// What every thread runs before the kernel's own code.
    prologue: Block,
}

/// A level's scratch memory, and the type of its elements.
struct Scratch {
    elements: View,
    ty: TypeId,
    type_name: &'static str,
}

impl Lowering {
    pub fn extra_value(&mut self, value: ExtraValue) -> Operand {
        Input::Param(self.extra_param(value)).into()
    }

    fn extra_param(&mut self, value: ExtraValue) -> Handle<Param> {
        if let Some(&(_, param)) = self.extras.values.iter().find(|(known, _)| *known == value) {
            return param;
        }
        let name = match value {
            ExtraValue::FirstBlock => "first_block",
            ExtraValue::AllBlocks => "all_blocks",
            ExtraValue::Place => "place",
            ExtraValue::Places => "places",
            ExtraValue::OwnBlocks => "own_blocks",
            ExtraValue::SharedBytes => "shared_bytes",
            ExtraValue::SharedScratchLen => "scratch_len",
            ExtraValue::WindowStart(_) => "window_start",
            ExtraValue::WindowEnd(_) => "window_end",
            ExtraValue::WholeLen(_) => "whole_len",
        };
        let param = self.param_handle(name, Type::U64);
        self.extras.values.push((value, param));
        param
    }

    /// A new buffer for the threads within a reach that is wider than a block.
    pub fn extra_buffer(&mut self, name: &str, cells: Cells, len: ExtraLen, reach: Reach) -> View {
        let (sharers, scope) = match reach {
            Reach::Places => (Sharers::Launch, MemoryScope::System),
            Reach::Grid | Reach::Block => (Sharers::Place, MemoryScope::Device),
        };
        let element = cells.layout.element();
        let wanted = ExtraBuffer {
            element_size: element.size(),
            len,
            sharers,
        };
        let buffer = self.declare_extra(name, element, Access::Overwrite, wanted);
        cells.view(Memory::Buffer(buffer), scope, Input::Len(buffer).into())
    }

    pub(super) fn declare_extra(
        &mut self,
        name: &str,
        element: Element,
        access: Access,
        wanted: ExtraBuffer,
    ) -> Handle<Buffer> {
        self.extras.buffers.push(wanted);
        self.builder.kernel.buffers.push(Buffer {
            name: name.to_owned(),
            element,
            access,
        })
    }

    /// A new array in shared memory, as a slice.
    pub(super) fn shared_slice(&mut self, cells: Cells, len: SharedLen) -> View {
        let element = cells.layout.element();
        let array = (self.builder.kernel.shared).push(SharedArray { element, len });
        let len = match len {
            SharedLen::Fixed(len) => Operand::constant(len),
            SharedLen::Param(len) => Input::Param(len).into(),
        };
        let view = cells.view(Memory::Shared(array), MemoryScope::Block, len);
        self.remark(&Place::View(view.clone()), None, Purpose::Scratch);
        view
    }

    /// A reference to a new array in shared memory.
    pub fn shared_array<T: SharedElement>(&mut self, len: usize) -> Val {
        let element = T::__cell_layout();
        let array = self.builder.kernel.shared.push(SharedArray {
            element: element.element(),
            len: SharedLen::Fixed(len),
        });
        let whole = Stored {
            atomic: T::__SCOPE,
            ..Stored::first(Memory::Shared(array), Layout::Array(element.into(), len))
        };
        Place::Stored(whole).borrow()
    }

    /// The scratch memory of a group's level.
    pub fn storage<T: SharedElement>(&mut self, group: GroupOf) -> Lowered<Val> {
        let tier = self.levels.tier(group);
        self.require_scratch(group, tier)?;
        let scratch = match self.extras.scratch[tier as usize].take() {
            Some(scratch) => scratch,
            None => Scratch {
                elements: self.declare_scratch(group, tier, Cells::of::<T>()),
                ty: TypeId::of::<T>(),
                type_name: type_name::<T>(),
            },
        };
        if scratch.ty != TypeId::of::<T>() {
            return self.misfit(format!(
                "`storage` asks for the scratch memory of {} as `{}`, but it already holds `{}`; \
                 use one type, which may be a tuple or a struct",
                tier.describe(),
                type_name::<T>(),
                scratch.type_name,
            ));
        }
        let elements = Place::View(scratch.elements.clone()).borrow();
        self.extras.scratch[tier as usize] = Some(scratch);
        Ok(elements)
    }

    fn require_scratch(&self, group: GroupOf, tier: Tier) -> Lowered<()> {
        let (levels, level) = (self.levels, tier.describe());
        if tier == Tier::Blocks && self.family.is_in_child() {
            return self.misfit(
                "`storage` asks for scratch memory of a child's grid, which has none; call it on \
                 `t.block()`, or pass the child a part of its parent's data",
            );
        }
        if !levels.scratch[tier as usize] {
            return self.misfit(format!(
                "`storage` needs scratch memory, but {level} has none; add .scratch(len) after it"
            ));
        }
        let is_spread =
            levels.tier(GroupOf::Launch) == tier && levels.reach(GroupOf::Launch) == Reach::Places;
        if group == GroupOf::Grid && is_spread {
            return self.misfit(format!(
                "`storage` asks for scratch memory of one place's own, but {level} is spread over \
                 several; ask the `Thread` for it, or add a level of places"
            ));
        }
        Ok(())
    }

    fn declare_scratch(&mut self, group: GroupOf, tier: Tier, cells: Cells) -> View {
        if tier == Tier::Threads {
            let len = match self.extras.fixed_scratch {
                Some(len) => SharedLen::Fixed(len),
                None => SharedLen::Param(self.extra_param(ExtraValue::SharedScratchLen)),
            };
            return self.shared_slice(cells, len);
        }
        let reach = self.levels.reach(group);
        let view = self.extra_buffer("scratch", cells, ExtraLen::Scratch(tier), reach);
        self.remark(&Place::View(view.clone()), None, Purpose::Scratch);
        view
    }

    /// What `make` gives, where every thread runs it before the kernel's own code. There is one for
    /// each reach and `Key`, so only the first such call makes it. It holds no computed value.
    pub fn once<Key: 'static>(
        &mut self,
        reach: Reach,
        make: impl FnOnce(&mut Self) -> Lowered<Val>,
    ) -> Lowered<Val> {
        let key = (reach, TypeId::of::<Key>());
        if let Some((_, made)) = self.extras.made.iter().find(|(known, _)| *known == key) {
            return Ok(made.clone());
        }
        let mut made = Val::Unset;
        let code = self.nested(|cx| make(cx).map(|value| made = value))?;
        self.extras.prologue.extend(code);
        self.extras.made.push((key, made.clone()));
        Ok(made)
    }
}

impl Extras {
    pub(super) fn fix_scratch(&mut self, len: usize) {
        self.fixed_scratch = Some(len);
    }

    pub(super) fn take_prologue(&mut self) -> Block {
        std::mem::take(&mut self.prologue)
    }

    /// Lists all that the launch must pass.
    pub(super) fn finish(
        self,
        partials: Partials,
        offspring: Option<Offspring>,
        habits: Habits,
    ) -> Wants {
        Wants {
            partials,
            offspring,
            habits,
            values: self.values.into_iter().map(|(value, _)| value).collect(),
            buffers: self.buffers,
        }
    }
}

/// The elements of some memory that threads share.
#[derive(Clone, PartialEq)]
pub(crate) struct Cells {
    pub layout: Layout,
    pub is_atomic: bool,
}

impl Cells {
    pub fn of<T: SharedElement>() -> Self {
        Self {
            layout: T::__cell_layout(),
            is_atomic: T::__SCOPE.is_some(),
        }
    }

    /// A reference to one that starts at a word of a buffer of `U64`s, and is known to lie within it.
    pub fn at_word(self, memory: Memory, scope: MemoryScope, word: Operand) -> Val {
        let stored = Stored {
            steps: vec![(word, Type::U64.size())],
            atomic: self.is_atomic.then_some(scope),
            ..Stored::first(memory, self.layout)
        };
        Place::Stored(stored).borrow()
    }

    fn view(self, memory: Memory, scope: MemoryScope, len: Operand) -> View {
        let first = Stored {
            atomic: self.is_atomic.then_some(scope),
            ..Stored::first(memory, self.layout)
        };
        View::slice(Storage::Memory(first), len)
    }
}
