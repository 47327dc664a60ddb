//! Redis Cluster, Sentinel, TLS and ACLs, on real servers.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicBool, Ordering};

use xtask::servers::{Server, free_port};

use super::{CHECKPOINTS, kill_repeatedly};
use crate::support::redis::{Redis, as_strings};
use crate::support::{Project, eventually, numbers};

const KEYS: u64 = 40;

struct Cluster {
    nodes: Vec<Redis>,
    ids: Vec<String>,
}

impl Cluster {
    fn start() -> Self {
        let (mut nodes, ranges) =
            (Vec::<Redis>::new(), [["0", "5460"], ["5461", "10922"], ["10923", "16383"]]);
        for (epoch, [first, last]) in (1..).zip(ranges) {
            let (server, bus) = Server::redis_cluster_node(&[]).unwrap();
            let node = Redis(server);
            node.call::<()>(&["CLUSTER", "SET-CONFIG-EPOCH", &format!("{epoch}")]);
            node.call::<()>(&["CLUSTER", "ADDSLOTSRANGE", first, last]);
            let meet = ["CLUSTER", "MEET", "127.0.0.1", &node.0.port.to_string(), &bus.to_string()];
            nodes.iter().for_each(|earlier| earlier.call::<()>(&meet));
            nodes.push(node);
        }
        let cluster = Self { ids: nodes.iter().map(|node| node.call(&["CLUSTER", "MYID"])).collect(), nodes };
        eventually("the cluster", || cluster.agrees());
        cluster
    }

    /// Whether all nodes are up, and know each other's epochs and slots.
    fn agrees(&self) -> bool {
        let view = |node: &Redis| {
            let claim = |line: &str| {
                let words = Vec::from_iter(line.split(' '));
                [&words[..1], &words[6..]].concat().join(" ")
            };
            let is_up = node.call::<String>(&["CLUSTER", "INFO"]).contains("state:ok");
            is_up.then(|| BTreeSet::from_iter(node.call::<String>(&["CLUSTER", "NODES"]).lines().map(claim)))
        };
        let views = Vec::from_iter(self.nodes.iter().map(view));
        views.iter().all(|view| view.is_some() && *view == views[0])
    }

    /// As `redis-cli --cluster reshard` does, but a key at a time, so that the slot is split for longer.
    fn move_slot_of(&self, key: &str) {
        // A node that takes a slot without knowing the newest epoch can lose it again to old gossip.
        eventually("the nodes to agree", || self.agrees());
        let slot = self.nodes[0].call::<u16>(&["CLUSTER", "KEYSLOT", key]).to_string();
        let is_owner = |node: &Redis| redis::cmd("EXISTS").arg(key).exec(&mut node.connect()).is_ok();
        let from = self.nodes.iter().position(is_owner).unwrap();
        let to = (from + 1) % self.nodes.len();
        let set = |node: usize, state, id: usize| {
            self.nodes[node].call::<()>(&["CLUSTER", "SETSLOT", &slot, state, &self.ids[id]])
        };
        set(to, "IMPORTING", from);
        set(from, "MIGRATING", to);
        while let Some(key) =
            self.nodes[from].call::<Vec<String>>(&["CLUSTER", "GETKEYSINSLOT", &slot, "1"]).pop()
        {
            self.nodes[from].call::<()>(&[
                "MIGRATE",
                "127.0.0.1",
                &self.nodes[to].0.port.to_string(),
                &key,
                "0",
                "60000",
            ]);
            std::thread::sleep(std::time::Duration::from_millis(10));
        }
        [to, from, (to + 1) % self.nodes.len()].into_iter().for_each(|node| set(node, "NODE", to));
    }

    fn strings(&self, prefix: &str) -> BTreeMap<String, String> {
        self.nodes.iter().flat_map(|node| node.strings(prefix)).collect()
    }

    /// Runs `work` while the slots of all keys go round the nodes.
    fn while_slots_move(&self, prefix: &str, work: impl FnOnce()) {
        let is_done = AtomicBool::new(false);
        std::thread::scope(|scope| {
            let keys = (0..KEYS).cycle().take_while(|_| !is_done.load(Ordering::Relaxed));
            let mover =
                scope.spawn(|| keys.inspect(|key| self.move_slot_of(&format!("{prefix}{key}"))).count());
            let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
            is_done.store(true, Ordering::Relaxed);
            assert!(mover.join().unwrap() > 1 && outcome.is_ok());
        });
    }

    /// It names one node, which announces the others.
    fn script(&self, rows: u64, rate: u64, prefix: &str, extra: &str) -> String {
        numbers(rows, rate)
            + &format!(
                "CREATE TABLE totals (k STRING, v BIGINT) WITH ('connector' = 'redis', 'redis-mode' = 'cluster',
                   'cluster-nodes' = '{}', 'command' = 'incrby', 'timeout' = '30000'{extra});
                 INSERT INTO totals SELECT '{prefix}' || CAST(n % {KEYS} AS STRING), SUM(n) FROM numbers GROUP BY n % {KEYS};",
                self.nodes[0].0.address()
            )
    }
}

fn totals(rows: u64) -> BTreeMap<String, String> {
    as_strings((0..KEYS).map(|key| (key, (key..=rows).step_by(KEYS as usize).sum::<u64>())))
}

#[test]
fn cluster_totals_are_exact_through_kills_while_slots_move() {
    // The empty braces do not make a tag.
    let (cluster, project, rows, prefix) = (Cluster::start(), Project::new(), 200_000, "sum{}:");
    cluster.while_slots_move(prefix, || {
        kill_repeatedly(&project, &cluster.script(rows, 1000, prefix, ""), 8, || cluster.strings(prefix));
        project.run(&cluster.script(rows, 100_000, prefix, ""), &CHECKPOINTS).succeeds();
    });
    assert_eq!(cluster.strings(prefix), totals(rows));
    assert!(cluster.nodes.iter().all(|node| !node.strings(prefix).is_empty()));
}

#[test]
fn a_pipeline_follows_moving_slots_and_repeats_nothing() {
    let cluster = Cluster::start();
    cluster.while_slots_move("sum:", || {
        _ = Project::new().run(&cluster.script(4000, 2000, "sum:", ""), &[]).succeeds()
    });
    assert_eq!(cluster.strings("sum:"), totals(4000));

    let foreign = |options: &str| {
        let artifact = xtask::root().join("host/sandbox/bundled/redis.wasm");
        let declaration =
            format!("CREATE CONNECTOR redis USING ARTIFACT '{}' {options};", artifact.display());
        Project::new().run(&(declaration + &cluster.script(100, 2000, "other:", "")), &[])
    };
    foreign("").fails_with(&["which it was not granted"]);
    foreign("WITH ('allow-announced-hosts' = 'true')").succeeds();
}

#[test]
fn a_chunk_that_empties_a_key_in_a_moving_slot_loses_no_write() {
    let (cluster, project) = (Cluster::start(), Project::new());
    let script = format!(
        "CREATE TABLE input (k STRING, v STRING) WITH ('connector' = 'filesystem', 'path' = 'in', 'format' = 'csv',
           'csv.null-literal' = '', 'source.monitor-interval' = '50ms');
         CREATE TABLE flags (k STRING, v STRING) WITH ('connector' = 'redis', 'cluster-nodes' = '{}', 'command' = 'set',
           'ttl' = '900', 'sink.delivery-guarantee' = 'exactly-once');
         INSERT INTO flags SELECT * FROM input",
        cluster.nodes[0].0.address()
    );
    project.deliver("in/1", "{b}1,old\n{b}2,old\n");
    let mut job = project.start(&script, &CHECKPOINTS);
    job.until("both keys", |_| cluster.strings("{b}").len() == 2);
    // The tag's slot is the first node's.
    cluster.nodes[0].call::<()>(&["CLUSTER", "SETSLOT", "3300", "MIGRATING", &cluster.ids[1]]);
    project.deliver("in/2", "{b}1,\n{b}2,new\n");
    job.until("the script breaks off", |job| job.stderr().contains("wait in the outbox"));
    cluster.nodes[0].call::<()>(&["CLUSTER", "SETSLOT", "3300", "STABLE"]);
    job.interrupt().succeeds();
    assert_eq!(cluster.strings("{b}"), as_strings([(2, "new")]));
}

#[test]
fn a_sentinel_that_names_a_replica_is_not_believed() {
    let replica = Server::redis(&["--replicaof", "127.0.0.1", &free_port().unwrap().to_string()]).unwrap();
    let sentinel =
        Server::redis_sentinel(&format!("sentinel monitor main 127.0.0.1 {} 1\n", replica.port)).unwrap();
    let script = format!(
        "CREATE TABLE t (k STRING, v BIGINT) WITH ('connector' = 'redis', 'master.name' = 'main', 'sentinels.info' = '{}',
           'command' = 'incrby'); INSERT INTO t VALUES ('k', 1)",
        sentinel.address()
    );
    Project::new().run(&script, &[]).fails_with(&["which is no master"]);
}

#[test]
fn no_increment_is_applied_that_could_not_be_undone() {
    let (redis, project) =
        (Redis::start(&["--user", "writer", "on", ">s3cret", "~*", "+@all", "-del"]), Project::new());
    redis.call::<i64>(&["LPUSH", "list", "x"]);
    let table = redis.table("t", "INT", "incrby", ", 'username' = 'writer', 'password' = 's3cret'");
    let mut job = project.start(&(table + "INSERT INTO t VALUES ('k', 1), ('list', 1)"), &CHECKPOINTS);
    job.until("a refusal", |job| job.stderr().contains("may not run DEL"));
    assert!(redis.strings("k").is_empty());
}

#[test]
fn a_sentinel_leads_to_the_new_master() {
    let passwords = ["--requirepass", "sesame", "--masterauth", "sesame", "--repl-diskless-sync-delay", "0"];
    let mut master = Server::redis(&passwords).unwrap();
    let replica =
        Server::redis(&[&passwords[..], &["--replicaof", "127.0.0.1", &master.port.to_string()]].concat())
            .unwrap();
    let sentinel = Server::redis_sentinel(&format!(
        "requirepass guard\nsentinel monitor main 127.0.0.1 {} 1\nsentinel auth-pass main sesame\n\
         sentinel down-after-milliseconds main 2000\nsentinel failover-timeout main 3000\n",
        master.port
    ));
    let (sentinel, project) = (sentinel.unwrap(), Project::new());
    let ask = |server: &Server, password: &str, words: &[&str]| -> redis::Value {
        let client = redis::Client::open(format!("redis://:{password}@{}", server.address())).unwrap();
        // A failover closes the connections of the replica's clients, also while they log in.
        let reply = client
            .get_connection()
            .and_then(|mut connection| redis::Cmd::new().arg(words).query(&mut connection));
        reply.unwrap_or(redis::Value::Nil)
    };
    let script = format!(
        "CREATE TABLE input (n BIGINT) WITH ('connector' = 'filesystem', 'path' = 'in', 'format' = 'csv', 'source.monitor-interval' = '50ms');
         CREATE TABLE total (k STRING, v BIGINT) WITH ('connector' = 'redis', 'redis-mode' = 'sentinel', 'master.name' = 'main',
           'sentinels.info' = '{},{}', 'sentinels.password' = 'guard', 'password' = 'sesame', 'command' = 'incrby');
         INSERT INTO total SELECT 'total', n FROM input",
        // The first that is named is not a sentinel.
        replica.address(),
        sentinel.address()
    );
    project.deliver("in/1", "1\n");
    let mut job = project.start(&script, &CHECKPOINTS);
    let holds =
        |total: &str| ask(&replica, "sesame", &["GET", "total"]) == redis::Value::BulkString(total.into());
    job.until("the replica has the row", |_| holds("1"));
    job.until("the sentinel knows the replica", |_| {
        format!("{:?}", ask(&sentinel, "guard", &["SENTINEL", "REPLICAS", "main"])).contains("\"ok\"")
    });
    master.kill();
    project.deliver("in/2", "10\n");
    job.until("the new master has both rows", |_| holds("11"));
    job.interrupt().succeeds();
    assert!(holds("11"));
}

#[test]
fn tls_checks_the_certificate_and_an_acl_is_checked_before_any_write() {
    let users = "--user default off --user writer on >s3cret ~* +@all -expire";
    let (server, project) =
        (Server::redis_with_tls(&Vec::from_iter(users.split(' '))).unwrap(), Project::new());
    let table = |host: &str, extra: &str| {
        format!(
            "CREATE TABLE t (k STRING, v BIGINT) WITH ('connector' = 'redis', 'host' = '{host}', 'port' = '{}', 'ssl' = 'true',
               'username' = 'writer', 'password' = 's3cret', 'command' = 'incrby'{extra});",
            server.port
        )
    };
    let trusting =
        format!(", 'ssl.ca-certificate-path' = '{}'", server.folder().join("authority.crt").display());
    let insert = "INSERT INTO t VALUES ('k', 5)";
    project.run(&(table("127.0.0.1", "") + insert), &[]).fails_with(&["certificate"]);
    project.run(&(table("localhost", &trusting) + insert), &[]).fails_with(&["certificate"]);
    project.run(&(table("127.0.0.1", &trusting) + insert), &[]).succeeds();

    let mut job =
        project.start(&(table("127.0.0.1", &format!("{trusting}, 'ttl' = '9'")) + insert), &CHECKPOINTS);
    job.until("a refusal", |job| job.stderr().contains("may not run EXPIRE"));
    let find =
        "SELECT v FROM (SELECT 'k' AS x, PROCTIME() AS now) AS l JOIN t FOR SYSTEM_TIME AS OF l.now ON k = x";
    assert_eq!(
        Project::new().run(&(table("127.0.0.1", &trusting) + find), &[]).rows(),
        [serde_json::json!([5])]
    );
}
