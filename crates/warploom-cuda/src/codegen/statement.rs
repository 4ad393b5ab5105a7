//! C++ for the statements of a kernel.

use warploom_ir::analysis::{contains, may_wait};
use warploom_ir::{Block, Handle, Label, Op, Operand, Reach, Stmt};

use super::atomics::{fence, fenced};
use super::barriers::Barriers;
use super::expression::{bits, expression};
use super::masks::{self, Demand, Plan, Rejoin, demands, is_collective};
use super::names::Names;
use super::writer::Writer;
use super::{Company, Lanes, Outline, rendezvous};

/// Rounds of a loop between two looks for another thread's fault.
const POLL_PERIOD: u32 = 256;

/// Prints the kernel's code.
pub(super) fn body(out: &mut Writer, outline: &Outline<'_>) {
    let kernel = outline.names.kernel;
    if contains(&kernel.body, is_collective) {
        out.line(format!("u32 active = {};", masks::initial(kernel)));
    }
    if let Lanes::Gathered(landmarks) = &outline.lanes {
        rendezvous::declare(out, landmarks);
    }
    let mut printer = Printer {
        out,
        names: outline.names,
        outline,
        depends_on_others: false,
        enclosing: Vec::new(),
        steps: Vec::new(),
        barriers_printed: 0,
        temporaries: 0,
    };
    printer.block(&kernel.body, Demand::Dead);
}

/// An `If` or a `Scope` around the current statement.
struct Enclosing {
    label: Option<Handle<Label>>,
    rejoin: Rejoin,
    /// The variable that holds the lanes that entered, unless the rejoin is `Keep`.
    entered: String,
}

struct Printer<'a> {
    out: &'a mut Writer,
    names: Names<'a>,
    outline: &'a Outline<'a>,
    /// Whether the thread may by now have taken a value from another.
    depends_on_others: bool,
    enclosing: Vec<Enclosing>,
    /// The position of the current statement, if lanes are gathered.
    steps: Vec<String>,
    barriers_printed: usize,
    temporaries: u32,
}

impl Printer<'_> {
    fn block(&mut self, block: &[Stmt], at_end: Demand) {
        for (stmt, after) in demands(block, at_end) {
            self.statement(stmt, after);
            self.depends_on_others |= communicates(&stmt.op);
        }
    }

    fn statement(&mut self, stmt: &Stmt, after: Demand) {
        let names = self.names;
        if is_collective(&stmt.op) && self.enter_landmark(&stmt.op, "0") {
            self.out
                .line(format!("active = warp.gather({});", self.position()));
            self.steps.pop();
        }
        let line = match stmt.op {
            Op::Let(value, ref expr) => {
                let (ty, name) = (names.kernel.values[value].ty, Operand::Value(value));
                let (name, expr) = (names.operand(name), expression(names, expr));
                format!("const {ty} {name} = {expr};")
            }
            Op::Declare(local, first) => {
                let ty = names.kernel.locals[local].ty;
                format!("{ty} {} = {};", names.local(local), names.operand(first))
            }
            Op::Assign(local, value) => {
                format!("{} = {};", names.local(local), names.operand(value))
            }
            Op::Store(at, value, order) => {
                let (element, value) = (names.element(at), names.operand(value));
                match order {
                    Some(_) => format!("store_relaxed(&{element}, {value});"),
                    None => format!("{element} = {value};"),
                }
            }
            Op::Check {
                holds,
                site,
                ref values,
            } => {
                let values: Vec<_> = values.iter().map(|&value| bits(names, value)).collect();
                let fault = format!("{{{}, {{{}}}}}", site.index(), values.join(", "));
                let holds = names.operand(holds);
                format!("if (!{holds}) {{ rarely(); fault = {fault}; goto failed; }}")
            }
            Op::Print { site, ref values } => {
                let values = values
                    .iter()
                    .map(|&value| format!(", {}", bits(names, value)));
                let (block, values) = (names.block_rank(), values.collect::<String>());
                format!("print(launch, {block}, {}{values});", site.index())
            }
            Op::Fence(atomicity) => match fence(atomicity) {
                Some(fence) => fence,
                None => return,
            },
            Op::Note(..) => return,
            Op::WarpBarrier => "warp_barrier(active);".to_owned(),
            Op::Return => "return;".to_owned(),
            Op::Break(label) => return self.leave(stmt, label),
            Op::Barrier(reach) => return self.barrier(stmt, reach),
            Op::If(condition, ref then, ref otherwise) => {
                return self.branch(stmt, after, condition, [then, otherwise]);
            }
            Op::Scope(label, ref body) => return self.scope(stmt, after, label, body),
            Op::Loop(ref body) => return self.repeat(stmt, after, body),
            Op::Suspend(_) => unreachable!("the validator refuses a suspension"),
        };
        self.out.mark(stmt.location);
        self.out.line(fenced(&stmt.op, line));
    }

    fn branch(&mut self, stmt: &Stmt, after: Demand, condition: Operand, arms: [&Block; 2]) {
        let [then, otherwise] = arms;
        let plan = self.plan(&stmt.op, after);
        let condition = self.names.operand(condition);
        let negate = if then.is_empty() { "!" } else { "" };
        let [first, second] = if then.is_empty() {
            [otherwise, then]
        } else {
            arms
        };

        self.enter(None, plan.rejoin);
        let taken = plan.splits.then(|| self.temporary("taken"));
        if let Some(taken) = &taken {
            let ballot = format!("__ballot_sync(active, {negate}{condition})");
            self.out.line(format!("const u32 {taken} = {ballot};"));
        }
        self.out.mark(stmt.location);
        self.out.open(format!("if ({negate}{condition}) {{"));
        if let Some(taken) = &taken {
            self.out.line(format!("active = {taken};"));
        }
        self.block(first, plan.inside);
        if plan.splits || !second.is_empty() {
            self.out.reopen("} else {");
            if let Some(taken) = &taken {
                self.out.line(format!("active &= ~{taken};"));
            }
            self.block(second, plan.inside);
        }
        self.out.close("}");
        self.rejoin();
    }

    fn scope(&mut self, stmt: &Stmt, after: Demand, label: Handle<Label>, body: &Block) {
        let plan = self.plan(&stmt.op, after);
        self.enter(Some(label), plan.rejoin);
        self.out.open("{");
        self.block(body, plan.inside);
        self.out.close(&format!("}} end{}:;", label.index()));
        self.rejoin();
    }

    /// A loop may wait for a thread that has failed, or count to a value that it never wrote. So
    /// one that can depend on another thread looks for a fault now and then. Only one that spins
    /// looks at other places too, which is slow. Any loop of a resident kernel can be aborted.
    fn repeat(&mut self, stmt: &Stmt, after: Demand, body: &Block) {
        self.depends_on_others |= contains(body, communicates);
        let meets = self.outline.company == Company::Places;
        let is_resident = self.outline.is_resident();
        let polls = is_resident || (self.depends_on_others && self.outline.can_lose_threads());
        let round = self.temporary("round");
        let is_landmark = self.enter_landmark(&stmt.op, &round);
        self.out.open(match (is_landmark, polls) {
            (true, _) => format!("for (u64 {round} = 1;; ++{round}) {{"),
            (false, true) => format!("for (u32 {round} = 1;; ++{round}) {{"),
            (false, false) => "for (;;) {".to_owned(),
        });
        self.block(body, self.plan(&stmt.op, after).inside);
        if matches!(&self.outline.lanes, Lanes::Gathered(landmarks) if landmarks.waits(&stmt.op)) {
            self.out.line(format!("warp.attend({});", self.position()));
        }
        if is_landmark {
            self.steps.pop();
        }
        if polls {
            let has_failed = if is_resident {
                "thread.must_stop()"
            } else if meets && may_wait(self.names.kernel, body) {
                "thread.has_any_failed()"
            } else {
                "has_failed(launch)"
            };
            // Here, unlike at the top, NVRTC still unrolls a short loop and then drops this.
            self.out.line(format!(
                "if ({round} % {POLL_PERIOD} == 0 && {has_failed}) return;"
            ));
        }
        self.out.close("}");
    }

    fn leave(&mut self, stmt: &Stmt, label: Handle<Label>) {
        self.vote_absent(Some(label));
        self.out.mark(stmt.location);
        self.out.line(format!("goto end{};", label.index()));
    }

    fn barrier(&mut self, stmt: &Stmt, reach: Reach) {
        let ballots = self.vote_absent(None);
        if matches!(self.outline.lanes, Lanes::Gathered(_)) {
            self.out.line("warp.retire();");
        }
        if self.outline.barriers == Barriers::MaySplit {
            let (mine, elected) = (self.barriers_printed, self.temporary("elected"));
            let fault = format!("{{SPLIT_BARRIER, {{{mine}, {elected}}}}}");
            self.announce_barrier();
            self.out.mark(stmt.location);
            self.out
                .line(format!("const u32 {elected} = elect_barrier({mine});"));
            self.out.line(format!(
                "if ({elected} != {mine}) {{ fault = {fault}; goto failed; }}"
            ));
        }
        self.barriers_printed += 1;
        self.announce_barrier();
        self.out.mark(stmt.location);
        self.out.line(match reach {
            // What follows may tell the host of a result, which a block that has lost threads lacks.
            Reach::Block if self.outline.is_resident() => {
                "__barrier_sync(0); if (thread.is_stopping()) return;"
            }
            Reach::Block => "__barrier_sync(0);",
            Reach::Grid => "thread.sync_grid();",
            Reach::Places => "thread.sync_places(); if (thread.must_stop()) return;",
        });
        for entered in ballots {
            // The other lanes have had their ballot and gone on.
            self.out.line(format!("{entered} = active;"));
        }
    }

    /// Tells the threads that have ended their [turn](super::turns) that this one has not.
    fn announce_barrier(&mut self) {
        if self.outline.turns.is_some() {
            self.out.line("teammate.announce();");
        }
    }

    fn plan(&self, op: &Op, after: Demand) -> Plan {
        match &self.outline.lanes {
            Lanes::Tracked(masks) => masks.plan(op, after),
            Lanes::Gathered(_) => Plan::NO_MASK,
        }
    }

    /// Adds a step to the position if lanes are gathered and `op` is a landmark, and says so.
    fn enter_landmark(&mut self, op: &Op, round: &str) -> bool {
        let Lanes::Gathered(landmarks) = &self.outline.lanes else {
            return false;
        };
        let number = landmarks.number(op);
        self.steps
            .extend(number.map(|number| format!("{{{number}, {round}}}")));
        number.is_some()
    }

    fn position(&self) -> String {
        format!("{{{}}}", self.steps.join(", "))
    }

    /// Votes "no" in each ballot from here out to the scope `until`, and returns their masks.
    fn vote_absent(&mut self, until: Option<Handle<Label>>) -> Vec<String> {
        let outwards = self.enclosing.iter().rev();
        let ballots: Vec<_> = outwards
            .take_while(|construct| until.is_none() || construct.label != until)
            .filter(|construct| construct.rejoin == Rejoin::Ballot)
            .map(|construct| construct.entered.clone())
            .collect();
        for entered in &ballots {
            self.out.line(format!("__ballot_sync({entered}, false);"));
        }
        ballots
    }

    fn enter(&mut self, label: Option<Handle<Label>>, rejoin: Rejoin) {
        let entered = self.temporary("entered");
        if rejoin != Rejoin::Keep {
            self.out.line(format!("u32 {entered} = active;"));
        }
        self.enclosing.push(Enclosing {
            label,
            rejoin,
            entered,
        });
    }

    fn rejoin(&mut self) {
        let Enclosing {
            rejoin, entered, ..
        } = self.enclosing.pop().expect("`enter` came first");
        let mask = match rejoin {
            Rejoin::Keep => return,
            Rejoin::Restore => entered,
            Rejoin::Ballot => format!("__ballot_sync({entered}, true)"),
        };
        self.out.line(format!("active = {mask};"));
    }

    fn temporary(&mut self, stem: &str) -> String {
        self.temporaries += 1;
        format!("{stem}{}", self.temporaries)
    }
}

fn communicates(op: &Op) -> bool {
    matches!(op, Op::Barrier(_)) || is_collective(op) || op.order().is_some()
}
