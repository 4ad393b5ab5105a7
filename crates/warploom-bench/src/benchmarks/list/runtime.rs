//! Of the runtime's own features, mostly on any place.

use warploom::Mode;

use super::List;
use crate::benchmarks::actors::{hop, pipelined, round_trip};
use crate::benchmarks::growth::{self, Subject};
use crate::benchmarks::live_data::Pattern::{Idle, Parts, Spread};
use crate::benchmarks::tasks::{self, Submission};
use crate::benchmarks::{checker, live_data, nested};
use crate::peers::Peer;
use crate::peers::tokio::Threads;

pub fn tasks(list: &mut List) {
    let mut add = |name, work, pattern| {
        list.workload(name, work)
            .against_with(Peer::FewData, live_data::against_few, pattern);
    };
    add("live_data/idle", "a task on 8 of 100,000 data", Idle);
    let work = "a task on each of 100,000 data in turn";
    add("live_data/spread", work, Spread);
    let work = "a task on each of 100,000 parts in turn";
    add("live_data/parts", work, Parts);

    for pattern in tasks::Pattern::ALL {
        let [_, graph, recorded] = pattern.names();
        let ways = [Submission::Tasks(Mode::Graph), Submission::Recorded];
        for (name, ours) in [graph, recorded].into_iter().zip(ways) {
            let run = move |ctx: &_, size| tasks::against_stream(ctx, size, pattern, ours);
            list.workload(name, pattern.work())
                .against(Peer::StreamMode, run);
        }
    }
}

pub fn nested(list: &mut List) {
    list.workload("nested/children", "32,768 children of 64 threads")
        .against(Peer::NativeCuda, nested::children_against_cuda);
    list.workload("nested/depth", "a level of a chain 20 deep")
        .against(Peer::NativeCuda, nested::depth_against_cuda);
    list.workload("nested/rate", "one of 65,536 children of one warp")
        .against(Peer::FlatLaunch, nested::rate_against_flat);
}

pub fn actors(list: &mut List) {
    list.workload("actor/round_trip", "an ask and its reply")
        .against(Peer::Tokio, round_trip::against_tokio)
        .against(Peer::LocalTokio, round_trip::against_local_tokio)
        .against(Peer::Echo, round_trip::against_echo)
        .against(Peer::Launch, round_trip::against_launch);
    let work = "an ask and its reply, awaited in a task";
    list.workload("actor/round_trip_async", work)
        .against(Peer::Tokio, round_trip::future_against_tokio);
    list.workload("actor/pipelined", "one of many asks in flight")
        .against(Peer::Tokio, pipelined::against_tokio)
        .against(Peer::BareCuda, pipelined::against_cuda);
    list.workload("actor/hop", "a hop round a ring of 8")
        .against_with(Peer::Tokio, hop::against_tokio, Threads::Many)
        .against_with(Peer::LocalTokio, hop::against_tokio, Threads::One)
        .against(Peer::BareCuda, hop::against_cuda);
}

pub fn checker(list: &mut List) {
    list.workload("check/reduction", "a tree reduction of 2^18 f32")
        .against(Peer::Oclgrind, checker::reduction_against_oclgrind);
    list.workload("check/product", "a tiled product of 128 x 128 f32")
        .against(Peer::Oclgrind, checker::product_against_oclgrind);
    list.workload("check/scale", "two passes over 2^24 f32")
        .against(Peer::SmallLaunches, checker::whole_against_parts);
}

pub fn growth(list: &mut List) {
    for subject in Subject::ALL {
        let (name, work) = subject.name_and_work();
        list.workload(name, work)
            .against_with(Peer::Tenth, growth::against_a_tenth, subject);
    }
}
