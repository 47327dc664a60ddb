//! Generates `docs/reference.md` from the settings' table and from how each connector reads its options.

use std::collections::BTreeMap;

use weir_types::lookup::LookupInfo;
use weir_types::settings::{FIXED, GROUPS, PLANNED_AT, Setting};
use weir_types::sink::Delivery;
use weir_types::source::SourceInfo;
use weir_types::{Field, OptionUse, Options, TableDef, TypeKind};

use crate::support::Project;

const UPDATE: &str = "WEIR_UPDATE_DOCS";
const KAFKA: &str = "topic=t properties.bootstrap.servers=127.0.0.1:1";

type Uses = BTreeMap<String, OptionUse>;

#[test]
fn the_reference_is_what_the_code_says() {
    let text = format!(
        "# Settings and options\n\n`{UPDATE}=1 cargo xtask test reference` generates this page from the code.\n{}{}{}{}",
        settings(),
        connectors(),
        formats(),
        plugins()
    );
    let path = xtask::root().join("docs/reference.md");
    if std::env::var_os(UPDATE).is_some() {
        std::fs::write(&path, &text).unwrap();
    }
    assert!(
        std::fs::read_to_string(path).unwrap() == text,
        "run this test with {UPDATE}=1, and commit the page"
    );
}

fn code(text: &str) -> String {
    if text.is_empty() { String::new() } else { format!("`{text}`") }
}

fn table(title: &str, headings: &str, rows: impl Iterator<Item = [String; 3]>) -> String {
    let rows =
        String::from_iter(rows.map(|cells| format!("| {} |\n", cells.join(" | ")).replace("  |", " |")));
    format!("\n### {title}\n\n| {headings} |\n|---|---|---|\n{rows}")
}

fn settings() -> String {
    let row = |setting: &Setting| {
        let names = Vec::from_iter(setting.names.iter().map(|name| code(name)));
        [names.join(", or "), code(setting.default), setting.effect.to_owned()]
    };
    let groups = GROUPS.map(|(title, settings)| {
        table(
            title,
            "Key | Default | Effect",
            settings.iter().filter(|own| own.names != [PLANNED_AT]).map(row),
        )
    });
    let fixed =
        FIXED.iter().map(|(key, only)| [code(key), code(only), "any other value is refused".to_owned()]);
    format!(
        "\n## Settings\n\n`SET 'key' = 'value'` goes over `-D key=value`, and that over Flink's `config.yaml`, given with \
         `--config`. Any\nother key gets one warning, or an error if it starts with `weir.`.\n{}{}",
        groups.concat(),
        table("Fixed", "Key | Value | Effect", fixed)
    )
}

/// `given` is the options that the table cannot do without.
fn uses(given: &str) -> Uses {
    let is_generated = given.contains("datagen");
    let kinds = [("NUMBER", TypeKind::Int), ("TEXT", TypeKind::STRING), ("TIME", TypeKind::Timestamp(3))];
    let columns = kinds.map(|(name, kind)| Field::new(name, kind.not_null()));
    weir_io::options_of(&TableDef {
        name: "t".to_owned(),
        columns: columns[..if is_generated { 3 } else { 1 }].to_vec(),
        primary_key: Vec::from_iter(given.contains("upsert").then_some(0)),
        options: given.split_whitespace().map(|pair| pair.split_once('=').unwrap()).collect(),
        ..TableDef::default()
    })
    .unwrap()
}

fn options(title: &str, uses: Uses, is_listed: impl Fn(&str) -> bool) -> String {
    let rows =
        uses.into_iter().filter(|(key, _)| is_listed(key)).map(|(key, OptionUse { takes, default })| {
            let takes = if takes.is_empty() { "anything, with no effect".to_owned() } else { takes };
            [code(&key), takes, code(&default.unwrap_or_default())]
        });
    table(title, "Option | Takes | Default", rows)
}

fn connectors() -> String {
    let connector = |name: &str| {
        let given = match name {
            "datagen" => "fields.NUMBER.kind=sequence fields.NUMBER.start=1 fields.NUMBER.end=1".to_owned(),
            "filesystem" => "path=t format=raw".to_owned(),
            "jdbc" => "url=jdbc:postgresql://127.0.0.1:1/d table-name=t".to_owned(),
            "kafka" => format!("{KAFKA} format=raw"),
            "upsert-kafka" => format!("{KAFKA} key.format=raw value.format=raw"),
            _ => String::new(),
        };
        let mut all = uses(&format!("connector={name} {given}"));
        all.extend((name == "datagen").then(|| uses("connector=datagen")).into_iter().flatten());
        options(&code(name), all, |key| key != "connector" && !key.contains("raw."))
    };
    format!(
        "\n## Connectors\n\n[Connectors](connectors.md) says what each option does, and what holds without one that has \
         no default here. `NUMBER`,\n`TEXT` and `TIME` stand for columns of such types.\n{}",
        String::from_iter(weir_io::connector_names().map(connector))
    )
}

fn formats() -> String {
    let format = |name| {
        let given = match name {
            "avro-confluent" => format!("connector=kafka {KAFKA} avro-confluent.url=http://127.0.0.1:1"),
            _ => "connector=filesystem path=t".to_owned(),
        };
        options(&code(name), uses(&format!("{given} format={name}")), |key| {
            key.starts_with(&format!("{name}.")) && !key.ends_with('*')
        })
    };
    format!(
        "\n## Formats\n\n[Formats](formats.md) says what each option does.\n{}",
        String::from_iter(weir_io::format::names().map(format))
    )
}

fn plugins() -> String {
    let (project, none) = (Project::new(), Options::default());
    let inspect = |name| {
        let outcome = project.weir(&["plugin", "inspect", &format!("bundled:{name}")]);
        format!("\n### `{name}`\n\n```text\n{}```\n", outcome.succeeds().stdout)
    };
    let common = none.reader();
    Delivery::from_options(&common, Delivery::Best).unwrap();
    SourceInfo::from_options(&common).unwrap();
    LookupInfo::from_options(&common).unwrap();
    format!(
        "\n## Bundled connectors and formats\n\nThese are plugins, shown as `weir plugin inspect` prints them.\n{}{}",
        ["doris", "http", "logfmt", "redis", "redis-stream"].map(inspect).concat(),
        options("Any plugin's sink, source or lookup", common.uses(), |_| true)
    )
}
