//! Results as a table or as JSON.

use serde_json::{Value, json};
use warploom::Context;

use crate::benchmarks::list::Benchmark;
use crate::race::{Detail, Summary, Times};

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
            &self.work(),
        ])
    }

    fn work(&self) -> String {
        let work = self.benchmark.work;
        match self.times.detail {
            None => work.to_owned(),
            Some(Detail::Method(method)) => format!("{work}, {method}"),
            Some(Detail::PeakBytes { ours, peer }) => format!(
                "{work}: {:.1} times the time, and a peak of {} MiB against {}",
                self.times.speedup().recip(),
                ours >> 20,
                peer >> 20
            ),
        }
    }

    pub fn json(&self, ctx: &Context) -> Value {
        let mut row = json!({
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
        });
        match self.times.detail {
            None => {}
            Some(Detail::Method(method)) => row["method"] = method.into(),
            Some(Detail::PeakBytes { ours, peer }) => {
                row["time_ratio"] = self.times.speedup().recip().into();
                row["peak_bytes"] = ours.into();
                row["peer_peak_bytes"] = peer.into();
            }
        }
        row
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
    format!("{name:<23}{ours:>18}  {peer:<13}{theirs:>18}{speedup:>10}  {work}")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::benchmarks::list;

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
        let detail = None;
        let mut row = Row {
            benchmark: &list::all()[0],
            times: Times { ours, peer, detail },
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

        let (ours, peer) = (900 << 20, 150 << 20);
        row.times.detail = Some(Detail::PeakBytes { ours, peer });
        let json = row.json(&ctx);
        assert_eq!(
            [&json["peak_bytes"], &json["peer_peak_bytes"]],
            [ours, peer]
        );
        assert_eq!(json["time_ratio"], 2.0 / 3.0);
        let growth = "0.7 times the time, and a peak of 900 MiB against 150";
        assert!(row.text().ends_with(growth), "{}", row.text());
    }
}
