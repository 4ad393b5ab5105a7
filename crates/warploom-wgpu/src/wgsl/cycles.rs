//! What the [machine](super::machine) of a resident kernel does between two cycles.

use warploom_ir::{CycleEnd, Cycles, Memory, Type};

use super::emitter::Emitter;

/// A resident block leaves a dispatch after this many idle cycles in a row. One is not enough, as a cycle
/// may look in only one place for work.
const IDLE_CYCLES: u32 = 5;

impl Emitter<'_> {
    /// Begins the next cycle once all threads have ended one, or else leaves the machine's loop.
    pub fn next_cycle(&mut self, Cycles { words }: Cycles) {
        let (idle, worked, unfinished) = (
            CycleEnd::Idle as u32,
            CycleEnd::Worked as u32,
            CycleEnd::Unfinished as u32,
        );
        let word = |this: &mut Self, word: usize| {
            let index = format!("u32(block) * {}u + {word}u", Cycles::STRIDE);
            this.spot_at(Memory::Buffer(words), Type::U64, &index)
        };
        self.out.line(format!("var ending = {worked}u;"));
        self.out.open("if has_run");
        let ending = word(self, Cycles::END).load();
        let ending = self.least(&format!("select(NOBODY, u32({ending}), rank == 0u)"));
        self.out.lines(format!(
            "
            ending = {ending};
            rests = select(0u, rests + 1u, ending == {idle}u);
            if ending != {idle}u {{ has_stirred = true; }}"
        ));
        self.out.close();
        self.out.lines(format!(
            "
            if ending != {unfinished}u && (rests == {IDLE_CYCLES}u || cycles == 0u) {{ break; }}
            cycles -= min(cycles, 1u);
            segment = 0u;
            next = 0u;"
        ));
        self.out.open("if rank == 0u");
        let elapsed = word(self, Cycles::ELAPSED);
        self.store(&elapsed, "args.elapsed");
        self.out.close();
        self.meet();
    }
}
