//! Results as a table or as JSON.

use serde_json::{Value, json};
use warploom::Context;

use crate::benchmarks::Benchmark;
use crate::race::{Summary, Times};

/// The lines above the table's rows.
pub fn heading(ctx: &Context) -> String {
    format!(
        "Warploom on {} ({}). Medians, with the distance between quartiles in brackets.\n{}",
        ctx.place(),
        ctx.engine(),
        columns([
            "name",
            "warploom",
            "peer",
            "peer's time",
            "speed-up",
            "work"
        ]),
    )
}

/// One benchmark's result.
pub struct Row<'a> {
    pub benchmark: &'a Benchmark,
    pub times: Times,
}

impl Row<'_> {
    pub fn text(&self) -> String {
        columns([
            self.benchmark.name,
            &time(&self.times.ours),
            self.benchmark.peer.name(),
            &time(&self.times.peer),
            &format!("{:.2}", self.times.speedup()),
            self.benchmark.work,
        ])
    }

    pub fn json(&self, ctx: &Context) -> Value {
        json!({
            "name": self.benchmark.name,
            "place": ctx.place().to_string(),
            "engine": ctx.engine().to_string(),
            "peer": self.benchmark.peer.name(),
            "speedup": self.times.speedup(),
            "seconds": self.times.ours.median,
            "per_second": self.times.ours.median.recip(),
            "spread": self.times.ours.spread,
            "peer_seconds": self.times.peer.median,
            "peer_spread": self.times.peer.spread,
        })
    }
}

fn time(&Summary { median, spread }: &Summary) -> String {
    let percent = spread * 100.0;
    if median < 1e-7 {
        format!("{:.1} ns ({percent:2.0}%)", median * 1e9)
    } else if median < 1e-4 {
        format!("{:.0} ns ({percent:2.0}%)", median * 1e9)
    } else {
        format!("{:.3} ms ({percent:2.0}%)", median * 1e3)
    }
}

fn columns([name, ours, peer, theirs, speedup, work]: [&str; 6]) -> String {
    format!("{name:<23}{ours:>18}  {peer:<11}{theirs:>18}{speedup:>10}  {work}")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::benchmarks::ALL;

    #[test]
    fn a_short_time_is_in_nanoseconds() {
        let (median, spread) = (1.25e-6, 0.05);
        assert_eq!(time(&Summary { median, spread }), "1250 ns ( 5%)");
        let median = 4.2e-9;
        assert_eq!(time(&Summary { median, spread }), "4.2 ns ( 5%)");
    }

    #[test]
    fn the_speedup_is_the_peers_time_over_ours() {
        let ctx = Context::builder()
            .place("cpu-interp".parse().unwrap())
            .build()
            .unwrap();
        let ours = Summary {
            median: 0.002,
            spread: 0.1,
        };
        let peer = Summary {
            median: 0.003,
            spread: 0.2,
        };
        let row = Row {
            benchmark: &ALL[0],
            times: Times { ours, peer },
        };

        let json = row.json(&ctx);
        let names = ["name", "place", "peer"].map(|key| json[key].as_str().unwrap());
        assert_eq!(names, ["saxpy", "cpu-interp", "rayon"]);
        assert_eq!(json["speedup"], 1.5);
        assert_eq!(json["per_second"], 500.0);
        let words = row.text().split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(
            words.starts_with("saxpy 2.000 ms (10%) rayon 3.000 ms (20%) 1.50"),
            "{words}"
        );
    }
}
