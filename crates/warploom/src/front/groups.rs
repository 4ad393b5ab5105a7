//! What the groups of a thread are in a given hierarchy, and what each may do.

use warploom_ir::BinaryOp::Add;
use warploom_ir::{Input, Operand, Reach};

use super::lower::{Lowered, Lowering};
use super::shape::{ExtraValue, Kind, Levels, Spread, Tier};

/// A group of whole blocks. A thread has all three in any hierarchy, though some may be the same
/// threads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum GroupOf {
    Block,
    /// The blocks of one place.
    Grid,
    Launch,
}

impl Tier {
    const INNERMOST_FIRST: [Self; 3] = [Self::Threads, Self::Blocks, Self::Places];

    /// What a message calls the level with these members.
    pub(crate) fn describe(self) -> &'static str {
        match self {
            Self::Threads => "the innermost level",
            Self::Blocks => "the level of blocks",
            Self::Places => "the level of places",
        }
    }
}

impl Levels {
    /// Independent blocks with no scratch memory, as in an element kernel or a reduction's fold.
    pub(crate) fn plain(spread: Spread) -> Self {
        Self {
            kinds: [Some(Kind::Con), Some(Kind::Par), None],
            scratch: [false; 3],
            spread,
        }
    }

    /// The levels inside a group, from its own inwards.
    fn within(self, group: GroupOf) -> impl Iterator<Item = (Tier, Kind)> {
        let depth = match group {
            GroupOf::Block => 1,
            GroupOf::Grid => 2,
            GroupOf::Launch => 3,
        };
        let tiers = Tier::INNERMOST_FIRST.into_iter().take(depth).rev();
        tiers.filter_map(move |tier| Some((tier, self.kinds[tier as usize]?)))
    }

    /// What a group's members are.
    pub(crate) fn tier(self, group: GroupOf) -> Tier {
        let own = self.within(group).next();
        own.map_or(Tier::Threads, |(tier, _)| tier)
    }

    /// The narrowest reach that has all of a group's threads.
    pub(crate) fn reach(self, group: GroupOf) -> Reach {
        match (group, self.spread) {
            (GroupOf::Launch, Spread::Several) => Reach::Places,
            _ if self.tier(group) == Tier::Threads => Reach::Block,
            _ => Reach::Grid,
        }
    }

    /// Whether its places are sure to run at the same time.
    pub(crate) fn places_meet(self) -> bool {
        let [_, blocks, places] = self.kinds;
        self.spread == Spread::Several && places.or(blocks) == Some(Kind::Con)
    }

    /// The group whose blocks are one level's members: it holds a block's siblings.
    pub(crate) fn around_block(self) -> GroupOf {
        match self.tier(GroupOf::Launch) {
            Tier::Places => GroupOf::Grid,
            Tier::Blocks | Tier::Threads => GroupOf::Launch,
        }
    }
}

impl Lowering {
    /// The number of this thread's block among those of a group.
    pub fn block_in(&mut self, group: GroupOf) -> Operand {
        let own = self.own_block();
        match (group, self.levels.spread) {
            (GroupOf::Block, _) => Operand::constant(0_usize),
            (GroupOf::Grid, _) | (GroupOf::Launch, Spread::One) => own,
            (GroupOf::Launch, Spread::Several) => {
                let first = self.extra_value(ExtraValue::FirstBlock);
                self.binary(Add, first, own)
            }
        }
    }

    pub fn blocks_in(&mut self, group: GroupOf) -> Operand {
        match (group, self.levels.spread) {
            (GroupOf::Block, _) => Operand::constant(1_usize),
            (GroupOf::Grid, _) | (GroupOf::Launch, Spread::One) => self.own_blocks(),
            (GroupOf::Launch, Spread::Several) => self.extra_value(ExtraValue::AllBlocks),
        }
    }

    /// This thread's number in a group.
    pub fn rank_in(&mut self, group: GroupOf) -> Operand {
        let block_size = Operand::constant(u64::from(self.builder.kernel.block_size));
        let block = self.block_in(group);
        self.offset(Input::ThreadRank.into(), block, block_size)
    }

    /// The number of this thread's place.
    pub fn own_place(&mut self) -> Operand {
        match self.levels.spread {
            Spread::One => Operand::constant(0_usize),
            Spread::Several => self.extra_value(ExtraValue::Place),
        }
    }

    pub fn place_count(&mut self) -> Operand {
        match self.levels.spread {
            Spread::One => Operand::constant(1_usize),
            Spread::Several => self.extra_value(ExtraValue::Places),
        }
    }

    /// The member of a group that this thread is in.
    pub fn inner(&self, group: GroupOf) -> Lowered<GroupOf> {
        match (group, self.levels.tier(group)) {
            (_, Tier::Places) => Ok(GroupOf::Grid),
            (GroupOf::Grid, _) | (_, Tier::Blocks) => Ok(GroupOf::Block),
            (_, Tier::Threads) => self.misfit(
                "`inner` is called on the innermost level; give the hierarchy another with .con(..)",
            ),
        }
    }

    /// Refuses the call of `method` unless all of a group's threads may wait for each other.
    pub fn require_con(&mut self, group: GroupOf, method: &str) -> Lowered<()> {
        if self.levels.reach(group) > Reach::Block {
            self.require_gathering(method)?;
        }
        let mut levels = self.levels.within(group);
        match levels.find(|&(_, kind)| kind == Kind::Par) {
            None => Ok(()),
            Some((Tier::Blocks, _)) if self.family.is_in_child() => self.misfit(format!(
                "`{method}` waits for all the blocks of a child, which are independent; call it on \
                 `t.block()`, or do what follows in a `launch_after!`"
            )),
            Some((tier, _)) => self.misfit(format!(
                "`{method}` waits for the members of {}, which is `par`; use con(..) for it",
                tier.describe()
            )),
        }
    }
}
