//! The code at a launch site.

use std::ptr::fn_addr_eq;
use std::rc::Rc;
use std::sync::Arc;

use warploom_ir::BinaryOp::{Add, Or, Shl};
use warploom_ir::{CompareOp, Note, Operand, Piece};

use super::ancestry::{SITE_BITS, Site};
use super::arguments::{Passed, choice};
use super::shape::BlockShape;
use super::{ChildKernel, Kind, When};
use crate::call::Bound;
use crate::front::MAX_PARAMS;
use crate::front::lower::{Lowered, Lowering, Shown, message};
use crate::front::probe::any;
use crate::front::twin::twin_of;
use crate::front::value::{Static, Val};
use crate::lang::Reader;
use crate::nested::queue::{self, Head, MOST_KINDS};
use crate::{Dim3, Element, Refusal};

/// A launch, as one site asks for it.
struct Request {
    when: When,
    kernel: Rc<ChildKernel>,
    name: &'static str,
    shape: BlockShape,
    grid: [Operand; 3],
    arguments: Vec<Val>,
}

impl Lowering {
    /// The grid and the depth of the launch that these are the time, the hierarchy and the child of.
    pub fn prepare_launch(&mut self, arguments: &[Val]) -> Lowered<Val> {
        if self.resident.is_some() {
            return self
                .refuse("an actor cannot launch a kernel; send to another actor, or to the host");
        }
        let request = self.request(arguments)?;
        let deeper = Operand::constant(usize::from(request.when == When::Next));
        let depth = self.binary(Add, self.launch_depth(), deeper);
        let grid = Val::of(&Dim3::__layout(), request.grid);
        // As constants, these could hide a launch that is always refused, and its kernel would be no root.
        let variable = self.variable("launch", &Val::tuple([grid, depth.into()]))?;
        self.read(&variable)
    }

    /// Writes the record of a launch that has been admitted, whose depth is the last argument.
    pub fn enqueue_launch(&mut self, arguments: &[Val]) -> Lowered<Val> {
        let request = self.request(arguments)?;
        let site = self.family.ancestry.number(Site {
            launcher: self.builder.kernel.name.clone(),
            is_in_root: !self.family.is_in_child(),
            location: self.builder.location,
            when: request.when,
            child: request.name,
        });
        let Some(site) = site else {
            return self.exceed(format!(
                "this launch of `{}` is one too many, as a task may launch from {} places in its \
                 kernels; merge some into a loop",
                request.name,
                u8::MAX
            ));
        };
        let (earlier, parent) = match self.family.own {
            Some(own) => (own.lineage, own.id.into()),
            None => {
                let root_id = twin_of(queue::root_id::__kernel_call);
                (Operand::constant(0_u64), self.call(root_id(), Vec::new())?)
            }
        };
        let earlier = self.binary(Shl, earlier, Operand::constant(SITE_BITS));
        let lineage = self.binary(Or, earlier, Operand::constant(u64::from(site)));
        let head = [
            Val::constant(request.when),
            Val::of(&Dim3::__layout(), request.grid),
            arguments[3].clone(),
            Val::tuple([lineage.into(), parent]),
        ];
        self.write_each_choice(&request, request.arguments.clone(), &head)?;
        Ok(Val::unit())
    }

    /// Faults with the reason for a refusal, which comes before the hierarchy and the child.
    ///
    /// The thread does not return here, or a loop that launches would seem to wait for other threads.
    pub fn fail_launch(&mut self, arguments: &[Val]) -> Lowered<Val> {
        let [refusal, hierarchy, child] = arguments else {
            unreachable!("`nested::fail` takes these")
        };
        let request =
            self.request(&[Val::constant(When::Next), hierarchy.clone(), child.clone()])?;
        let Some(mut shown) = refusal.scalars() else {
            return self.unreachable();
        };
        shown.extend(request.grid);
        let (name, rules) = (request.name, self.family.rules);
        let explain = move |bits: &[u64]| {
            let problem = match Refusal::__read(&mut Reader::new(bits)) {
                Refusal::TooDeep => format!(
                    "it would be at depth {}, and the limit is {}; raise it with \
                     `Context::builder().max_depth(..)`",
                    u64::from(rules.limits.depth) + 1,
                    rules.limits.depth
                ),
                Refusal::TooManyPending => format!(
                    "the task's pending launches are at their limit of {}; raise it with \
                     `Context::builder().max_pending(..)`",
                    rules.limits.pending
                ),
                Refusal::TooManyBlocks => {
                    let blocks = match bits[Refusal::__SCALARS..] {
                        [x, 1, 1] => x.to_string(),
                        [x, y, 1] => format!("[{y}, {x}]"),
                        ref axes => format!("{:?}", Vec::from_iter(axes.iter().rev())),
                    };
                    format!(
                        "it has {blocks} blocks, and the limit is {}; give each block more work",
                        rules.device.blocks
                    )
                }
            };
            format!("cannot launch `{name}`: {problem}")
        };
        let problem = vec![Shown::Formatted(shown, Arc::new(explain))];
        self.check(Operand::constant(false), problem);
        Ok(Val::unit())
    }

    fn request(&mut self, arguments: &[Val]) -> Lowered<Request> {
        let [when, hierarchy, Val::Parts(_, child), ..] = arguments else {
            return self.unreachable();
        };
        let [Val::Static(Static::Child(kernel)), arguments @ ..] = &child[..] else {
            unreachable!("only a launch macro binds a child")
        };
        let when = when.constants().expect("each macro has its own");
        let when = When::__read(&mut Reader::new(&[when[0].bits()]));
        let name = Bound::name_of(kernel.callee);
        let (shape, grid) = self.child_shape(name, hierarchy)?;
        Ok(Request {
            when,
            kernel: Rc::clone(kernel),
            name,
            shape,
            grid,
            arguments: arguments.to_vec(),
        })
    }

    /// A reference that is chosen at run time makes a kind for each of its options.
    fn write_each_choice(
        &mut self,
        request: &Request,
        mut arguments: Vec<Val>,
        head: &[Val],
    ) -> Lowered<()> {
        let mut choices = arguments.iter().enumerate();
        let Some((position, (which, options))) = choices.find_map(|(n, a)| Some((n, choice(a)?)))
        else {
            return self.write_record(request, &arguments, head);
        };
        for (number, option) in options.into_iter().enumerate() {
            arguments[position] = option;
            let is_picked = self.compare(CompareOp::Eq, which, Operand::constant(number));
            self.when(is_picked, |cx| {
                cx.write_each_choice(request, arguments.clone(), head)
            })?;
        }
        Ok(())
    }

    fn write_record(&mut self, request: &Request, arguments: &[Val], head: &[Val]) -> Lowered<()> {
        let (name, mut scalars) = (request.name, Vec::new());
        let each = request.kernel.parameters.iter().copied().zip(arguments);
        let passed = each.map(|argument| self.pass(name, argument, &mut scalars));
        let passed = passed.collect::<Lowered<_>>()?;
        if scalars.len() > MAX_PARAMS {
            return self.exceed(format!(
                "the arguments of the child `{name}` hold {} numbers, and a launch passes at most \
                 {MAX_PARAMS} by value; pass the large ones as data",
                scalars.len()
            ));
        }
        let records = Val::constant(self.kind_for(request, passed, scalars.len())?);
        let push = twin_of(|| queue::push::__kernel_call(any(), any(), any(), any(), any()));
        let pushed = self.call(push(), [&[records], head].concat())?;
        let Some(&[first, blocks_fit]) = pushed.scalars().as_deref() else {
            unreachable!("`queue::push` returns these")
        };
        let problem = format!(
            "cannot launch `{name}`: its pending launches would have 2^39 blocks or more; give each \
             block more work"
        );
        self.check(blocks_fit, message![Piece::Text(problem)]);
        self.write_words(first, &scalars);
        let note = match request.when {
            When::Next => Note::Launch,
            When::After => Note::LaunchAfter,
        };
        self.note(note, &[first]);
        Ok(())
    }

    /// One function may have two addresses, and then has two kinds, which does no harm. Two instances
    /// of a generic one may share an address, so the types of the arguments are compared too.
    fn kind_for(
        &mut self,
        request: &Request,
        arguments: Vec<Passed>,
        scalars: usize,
    ) -> Lowered<queue::Kind> {
        let (callee, shape, kinds) = (request.kernel.callee, request.shape, &self.family.kinds);
        let is_alike = |kind: &&Kind| {
            fn_addr_eq(kind.callee, callee) && kind.shape == shape && kind.arguments == arguments
        };
        if let Some(known) = kinds.iter().find(is_alike) {
            return Ok(known.records);
        }
        if kinds.len() == MOST_KINDS {
            return self.exceed(format!(
                "the child `{}` needs one kernel too many, as a task has at most {MOST_KINDS}: one for \
                 each child, shape of block and choice of data; use fewer of those",
                request.name
            ));
        }
        let records = queue::Kind {
            number: kinds.len(),
            start: self.family.queue_words(),
            words: Head::__SCALARS + scalars,
        };
        self.family.kinds.push(Kind {
            callee,
            shape,
            arguments,
            records,
        });
        Ok(records)
    }
}
