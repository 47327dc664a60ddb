//! `docs/from-flink.md`, from its first command to its last. The test writes what Flink would have.

use serde_json::json;

use crate::support::kafka::{Topic, broker};
use crate::support::{BUILD_TIME, Outcome, Project, Running, snippets};

/// A block of a command after `$`, and what it prints.
struct Transcript<'a>(&'a str);

impl Transcript<'_> {
    fn parts(&self) -> (&str, &str) {
        let end = self.0.match_indices('\n').find(|(place, _)| !self.0[..*place].ends_with('\\')).unwrap().0;
        self.0.split_at(end)
    }

    fn start(&self, project: &Project) -> Running {
        project.spawn(&mut project.shell("", &self.parts().0.replacen('$', "exec", 1)))
    }

    #[track_caller]
    fn is_shown_by(&self, Outcome { stdout, stderr, .. }: Outcome) {
        for line in self.parts().1.lines() {
            let is_printed = stdout.lines().chain(stderr.lines()).any(|printed| printed == line);
            assert!(line.is_empty() || is_printed, "no `{line}` in:\n{stdout}{stderr}");
        }
    }

    #[track_caller]
    fn holds(&self, project: &Project) {
        self.is_shown_by(self.start(project).wait());
    }
}

#[test]
fn the_guide_runs_as_it_is_written_with_kafka() {
    let project = Project::new();
    // An example has the topic `orders` on the same broker.
    let adapt = |code: String| code.replace("localhost:9092", &broker()).replace("orders", "bought");
    let blocks = Vec::from_iter(snippets("from-flink.md").into_iter().map(|(_, code)| adapt(code)));
    let [job, check, settings, _java, function, build, shadow, diff, take_over, seek, _security] =
        Vec::from_iter(blocks.iter().map(String::as_str))[..]
    else {
        panic!("the guide has other steps");
    };
    project.write("jobs/spend/job.sql", job).write("config.yaml", settings);
    Transcript(check).holds(&project);

    project.weir(&["plugin", "new", "ordefault", "--kind", "scalar"]).succeeds();
    project.write("ordefault/src/lib.rs", function);
    project.spawn(&mut project.shell("", build)).wait_for(BUILD_TIME).succeeds();

    let [orders, spend] = ["bought", "spend"].map(|name| Topic::create(name, 1));
    let order = |(coupon, cents, time): (Option<&str>, i64, &str)| {
        (0, json!({"coupon": coupon, "cents": cents, "ts": format!("2026-01-15 09:{time}")}).to_string())
    };
    let first_minute = [(None, 200, "00:10"), (Some("A"), 100, "00:20"), (None, 50, "00:30")];
    orders.send(first_minute.into_iter().chain([(None, 70, "01:10"), (Some("A"), 1, "02:10")]).map(order));
    let window = |(coupon, cents)| {
        (0, json!({"window_end": "2026-01-15 09:01:00", "coupon": coupon, "cents": cents}).to_string())
    };
    spend.send([("none", 200), ("A", 100)].map(window));
    orders.commit("spend", 4);

    let mut shadow = project.spawn(&mut project.shell("", &format!("exec {shadow}")));
    shadow.until("it has written its windows", |_| project.lines("shadow/spend").len() == 3);
    Transcript(diff).holds(&project);
    shadow.interrupt().succeeds();

    let mut job = Transcript(take_over).start(&project);
    job.until("it has written the next window", |_| spend.rows().len() == 3);
    Transcript(take_over).is_shown_by(job.interrupt());
    assert!(spend.rows().contains(&json!(["2026-01-15 09:02:00", "none", 70])));
    Transcript(seek).holds(&project);
}
