//! `SHOW` and `DESCRIBE`, with Flink's columns.

use std::collections::BTreeSet;

use sqlparser::ast::ObjectName;
use weir_functions::aggregate;
use weir_functions::{Expr, constant_value, scalar};
use weir_types::column::from_values;
use weir_types::settings::Configuration;
use weir_types::sink::{ChangeKind, Changelog};
use weir_types::{Batch, Error, Field, Result, SqlType, TypeKind, Value};

use super::objects::global_name;
use super::{Execution, definition};
use crate::ast::{At, ColumnKind, Names, ObjectKind, Pattern, Show, Table};
use crate::catalog::{Relation, simple_name, unknown};
use crate::rel::{RelColumn, Role};

/// The answer to a statement that runs no job.
pub struct Listing {
    pub fields: Vec<Field>,
    pub rows: Vec<Vec<Value>>,
}

impl Listing {
    fn new<R: Into<Vec<Value>>>(columns: &[&str], rows: impl IntoIterator<Item = R>) -> Self {
        let field = |name: &&str| {
            let kind = if ["null", "used"].contains(name) { TypeKind::Boolean } else { TypeKind::STRING };
            Field::new(*name, kind.nullable())
        };
        Self { fields: columns.iter().map(field).collect(), rows: rows.into_iter().map(Into::into).collect() }
    }

    fn of_facts<'a>(facts: impl IntoIterator<Item = (&'a str, Value)>) -> Self {
        Self::new(&["info name", "info value"], facts.into_iter().map(|(name, value)| [text(name), value]))
    }

    /// Its rows, as insertions.
    pub fn changes(&self) -> Result<Changelog> {
        let column = |(index, field): (usize, &Field)| {
            from_values(&field.ty.kind, self.rows.iter().map(|row| &row[index]))
        };
        let kinds =
            from_values(&TypeKind::TinyInt, &vec![Value::Int(ChangeKind::Insert as i64); self.rows.len()]);
        let columns = self.fields.iter().enumerate().map(column).chain([kinds]).collect::<Result<_>>()?;
        Ok(Changelog(Batch::new(columns, self.rows.len())))
    }

    /// The statement that SHOW CREATE answers, if this is its answer.
    pub fn as_statement(&self) -> Option<&str> {
        self.rows.first()?[0].as_str().filter(|_| self.fields[0].name == "result")
    }
}

fn text(text: impl ToString) -> Value {
    Value::String(text.to_string())
}

fn optional(value: Option<impl ToString>) -> Value {
    value.map_or(Value::Null, text)
}

impl Execution<'_> {
    pub(super) fn show(&self, show: &Show, configuration: &Configuration) -> Result<Listing> {
        let current = &self.catalog.current;
        Ok(match show {
            Show::Names { of, within, filter } => self.filtered(self.names(*of, within.as_ref())?, filter)?,
            Show::CurrentCatalog => Listing::new(&["current catalog name"], [[text(&current.catalog)]]),
            Show::CurrentDatabase => Listing::new(&["current database name"], [[text(&current.name)]]),
            Show::Modules { full: false } => Listing::new(&["module name"], [[text("core")]]),
            Show::Modules { full: true } => {
                Listing::new(&["module name", "used"], [[text("core"), Value::Boolean(true)]])
            }
            Show::Settings => Listing::new(
                &["key", "value"],
                configuration.shown().map(|(key, value)| [text(key), text(value)]),
            ),
            Show::Columns { table, filter } => self.filtered(self.columns(table)?, filter)?,
            Show::Create { kind, name } => {
                Listing::new(&["result"], [[text(self.definition(*kind, name).at(name)?)]])
            }
            Show::Catalog { name, extended } => {
                let entry = self.catalog.entry(&name.value).at_name(name)?;
                let (kind, comment) = (optional(entry.options.get("type")), optional(entry.comment.as_ref()));
                let mut listing =
                    Listing::of_facts([("name", text(&name.value)), ("type", kind), ("comment", comment)]);
                let options = entry.options.iter().filter(|(key, _)| *extended && *key != "type");
                listing
                    .rows
                    .extend(options.map(|(key, value)| vec![text(format!("option:{key}")), text(value)]));
                listing
            }
            Show::Function { name, extended } => self.function(name, *extended).at(name)?,
        })
    }

    fn names(&self, of: Names, within: Option<&ObjectName>) -> Result<Listing> {
        let catalog = &*self.catalog;
        let database = || within.map_or(Ok(catalog.current.clone()), |name| catalog.database(name));
        let (title, names): (_, BTreeSet<String>) = match of {
            Names::Catalogs => ("catalog name", catalog.catalogs.keys().cloned().collect()),
            Names::Databases => {
                let entry = match within {
                    Some(name) => {
                        global_name(name, ObjectKind::Catalog).and_then(|own| catalog.entry(&own)).at(name)
                    }
                    None => catalog.entry(&catalog.current.catalog),
                };
                ("database name", entry?.databases.clone())
            }
            Names::Tables | Names::Views => {
                let database = database()?;
                let relations = catalog.relations.within(&database);
                let relations =
                    relations.filter(|(_, own)| of == Names::Tables || own.kind() == ObjectKind::View);
                let title = if of == Names::Tables { "table name" } else { "view name" };
                (title, relations.map(|(name, _)| name.to_owned()).collect())
            }
            Names::Functions | Names::UserFunctions => {
                let own = catalog.function_names(&database()?).into_iter().map(str::to_owned);
                (
                    "function name",
                    own.chain(built_in_functions().filter(|_| of == Names::Functions)).collect(),
                )
            }
        };
        Ok(Listing::new(&[title], names.into_iter().map(|name| [Value::String(name)])))
    }

    /// Keeps the rows whose first column fits the pattern.
    fn filtered(&self, listing: Listing, filter: &Option<Pattern>) -> Result<Listing> {
        let Some(Pattern { text: pattern, negated, ignores_case }) = filter else { return Ok(listing) };
        let operand =
            |text: &str| Expr::string(&if *ignores_case { text.to_lowercase() } else { text.to_owned() });
        let mut rows = Vec::new();
        for row in listing.rows {
            let operands = [row[0].as_str().unwrap_or_default(), pattern, "\\"].map(operand);
            let fits = constant_value(&Expr::call("LIKE", operands.into(), &self.settings.zone)?)?;
            rows.extend((fits != Value::Boolean(*negated)).then_some(row));
        }
        Ok(Listing { rows, ..listing })
    }

    fn columns(&self, name: &ObjectName) -> Result<Listing> {
        const TITLES: [&str; 7] = ["name", "type", "null", "key", "extras", "watermark", "comment"];
        let mut rows: Vec<_> = match self.binder().find_relation(name)? {
            Relation::View(view) => view.columns.iter().map(|column| self.view_column(column)).collect(),
            Relation::Table(table) => {
                let bound = self.binder().table(simple_name(name)?, &table)?.columns;
                bound.iter().enumerate().map(|(index, expr)| self.table_column(&table, index, expr)).collect()
            }
        };
        let width = TITLES.len() - usize::from(rows.iter().all(|row| row[TITLES.len() - 1].is_null()));
        rows.iter_mut().for_each(|row| row.truncate(width));
        Ok(Listing::new(&TITLES[..width], rows))
    }

    fn view_column(&self, column: &RelColumn) -> Vec<Value> {
        let mark = match &column.role {
            Role::ProcessingTime => " *PROCTIME*",
            Role::WindowTime(window) if window.processing_time => " *PROCTIME*",
            Role::EventTime | Role::WindowTime(_) if !self.settings.batch => " *ROWTIME*",
            _ => "",
        };
        described(&column.name, &column.ty, mark, Default::default())
    }

    fn table_column(&self, table: &Table, index: usize, bound: &Expr) -> Vec<Value> {
        let column = &table.columns[index];
        let watermark = table.watermark.as_ref().filter(|(time, _)| time.value == column.name.value);
        let mark = match (&column.kind, &bound.op) {
            _ if watermark.is_some() && !self.settings.batch => " *ROWTIME*",
            (ColumnKind::Computed(_), weir_functions::Op::Call { name, .. }) if name == "PROCTIME" => {
                " *PROCTIME*"
            }
            _ => "",
        };
        let key: Vec<_> = table.primary_key.iter().map(|key| key.value.as_str()).collect();
        let key = key.contains(&column.name.value.as_str()).then(|| format!("PRI({})", key.join(", ")));
        let watermark = watermark.map(|(_, formula)| formula.text.clone());
        let details = [key, definition::extras(&column.kind), watermark, column.comment.clone()];
        described(&column.name.value, &bound.ty, mark, details)
    }

    fn definition(&self, kind: ObjectKind, name: &ObjectName) -> Result<String> {
        if kind == ObjectKind::Catalog {
            let name = global_name(name, kind)?;
            return Ok(definition::of_catalog(&name, self.catalog.entry(&name)?));
        }
        let (path, relation) = (self.catalog.current.path(name)?, self.binder().find_relation(name)?);
        if relation.kind() != kind {
            return Err(Error::invalid(format_args!("`{path}` is a {}, not a {kind}", relation.kind())));
        }
        Ok(definition::of_relation(&path, &relation, self.catalog.relations.temporary.contains_key(&path)))
    }

    fn function(&self, name: &ObjectName, extended: bool) -> Result<Listing> {
        let simple = simple_name(name)?.value.to_lowercase();
        let flags = |system: bool, temporary: bool| {
            vec![("is system function", text(system)), ("is temporary", text(temporary))]
        };
        let Some((function, temporary)) = self.catalog.function(name, &self.catalog.current)? else {
            return match built_in_functions().any(|known| known == simple) {
                true if extended => {
                    Err(Error::unsupported("DESCRIBE FUNCTION EXTENDED of a built-in function"))
                }
                true => Ok(Listing::of_facts(flags(true, false))),
                false => Err(unknown(
                    ObjectKind::Function,
                    &simple,
                    self.catalog.function_names(&self.catalog.current),
                )),
            };
        };
        let is_system =
            self.catalog.system_functions.values().any(|own| std::sync::Arc::ptr_eq(own, function));
        let (definition, mut facts) = (&function.declared, flags(is_system, temporary));
        facts.extend([
            ("class name", text(&definition.export)),
            ("function language", text(if function.is_flinks() { "JAVA" } else { "WASM" })),
            ("resource uris", text(format!("[{}]", definition.artifact))),
        ]);
        if extended {
            let (_, info) = function.load(self.environment, self.settings)?;
            facts.extend([
                ("kind", text(info.kind().name().to_uppercase())),
                ("requirements", text("[]")),
                ("is deterministic", text(info.signatures.iter().all(|signature| signature.deterministic))),
                ("supports constant folding", text(false)),
            ]);
            facts.extend(
                info.signatures.iter().map(|signature| ("signature", text(format!("{simple}{signature}")))),
            );
        }
        Ok(Listing::of_facts(facts))
    }
}

/// A row of DESCRIBE. The details are the key, the extras, the watermark and the comment.
fn described(name: &str, ty: &SqlType, mark: &str, details: [Option<String>; 4]) -> Vec<Value> {
    let basics = [text(name), text(format!("{}{mark}", ty.kind)), Value::Boolean(ty.nullable)];
    basics.into_iter().chain(details.map(optional)).collect()
}

/// In lower case, as user functions are.
pub(super) fn built_in_functions() -> impl Iterator<Item = String> {
    let is_refused = |name: &str| scalar::UNSUPPORTED.iter().any(|(_, names)| names.contains(&name));
    let scalars =
        scalar::names().filter(move |name| name.starts_with(char::is_alphabetic) && !is_refused(name));
    let aggregates = aggregate::names().map(|name| name.to_lowercase());
    scalars.chain(["CURRENT_DATABASE"]).map(str::to_lowercase).chain(aggregates)
}
