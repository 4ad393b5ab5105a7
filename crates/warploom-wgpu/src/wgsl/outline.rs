//! All that surrounds a kernel's own code: the declarations, and the start of the entry point.

use warploom_ir::analysis::walk;
use warploom_ir::{Block, Input, Operand};

use super::emitter::Emitter;
use super::machine::Machine;
use super::numbers::{definitions, from_bits};
use super::writer::Writer;
use super::{names, reports};
use crate::protocol::{Fixture, Header, ROW};

impl Emitter<'_> {
    /// The whole shader, round the code that has been written for `bodies`.
    pub fn outline(
        self,
        bodies: &[&Block],
        machine: Option<&Machine<'_>>,
        fixtures: &[Fixture],
        has_f64: bool,
    ) -> String {
        let mut out = Writer::default();
        out.line(format!("// {}", self.kernel.name.escape_default()));
        if has_f64 {
            out.line("enable wgpu_f64;");
        }
        self.declare_bindings(&mut out, fixtures);
        out.line(format!("const THREADS = {}u;", self.kernel.block_size));
        out.line("const NOBODY = 0xffffffffu;");
        out.line("var<private> rank: u32;");
        machine.inspect(|machine| machine.declare(&mut out));
        self.exchanges.declare(self.kernel, &mut out);
        if self.prints {
            reports::declare_prints(&mut out);
        }
        self.begin(&mut out, bodies);
        out.raw(&self.out.finish());
        out.close();
        let text = out.finish();
        let library = definitions(&text);
        text + &library
    }

    fn declare_bindings(&self, out: &mut Writer, fixtures: &[Fixture]) {
        out.open("struct Args");
        out.line(format!("{},", Header::FIELDS));
        for n in 0..self.kernel.buffers.len() {
            out.line(format!("n{n}: u32, o{n}: u32,"));
        }
        for (param, about) in self.kernel.params.iter() {
            let bits = 8 * about.ty.size().max(4);
            out.line(format!("@size(8) p{}: u{bits},", param.index()));
        }
        out.close();
        for &fixture in fixtures {
            let variable = match fixture {
                Fixture::Args => "<uniform> args: Args",
                Fixture::Control => "<storage, read_write> control: array<atomic<u32>>",
                Fixture::Prints => "<storage, read_write> prints: array<u32>",
                Fixture::Frames => "<storage, read_write> frames: array<u32>",
                Fixture::Tables => "<storage, read> tables: array<u32>",
            };
            out.line(format!(
                "@group(0) @binding({}) var{variable};",
                fixture as u32
            ));
        }
        self.arrays.declare(out);
    }

    fn begin(&self, out: &mut Writer, bodies: &[&Block]) {
        let uses_subgroups = self.exchanges.uses_subgroups();
        let lane = if uses_subgroups {
            ", @builtin(subgroup_invocation_id) lane"
        } else {
            ""
        };
        out.line("");
        out.line("@compute @workgroup_size(THREADS)");
        out.open(format!(
            "fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32{lane}{})",
            if uses_subgroups { ": u32" } else { "" }
        ));
        out.line("rank = thread;");
        if uses_subgroups {
            out.line("subgroup_rank = lane;");
        }
        out.line(format!("let slot = group.y * {ROW}u + group.x;"));
        out.line("let block = args.first_block + u64(slot);");
        for n in 0..self.kernel.buffers.len() {
            out.line(format!("let n{n} = args.n{n}; let o{n} = args.o{n};"));
        }
        let mut is_used = vec![false; self.kernel.params.len()];
        for body in bodies {
            walk(body, |op| {
                op.for_each_operand(|operand| {
                    if let Operand::Input(Input::Param(param)) = operand {
                        is_used[param.index()] = true;
                    }
                });
            });
        }
        for (param, about) in self
            .kernel
            .params
            .iter()
            .filter(|(param, _)| is_used[param.index()])
        {
            let value = from_bits(about.ty, &format!("args.p{}", param.index()));
            out.line(format!(
                "let {} = {value};",
                names::param(self.kernel, param)
            ));
        }
        out.line(format!("var away = u32({});", self.is_halted()));
        if self.is_accompanied {
            out.line("var has_failed = away != 0u;");
        }
        if let Some(values) = self.fault_values {
            out.line("var fault = 0u;");
            (0..values).for_each(|n| out.line(format!("var fault{n}: u64;")));
        }
        if self.exchanges.prepare(out) {
            out.line("workgroupBarrier();");
        }
    }
}
