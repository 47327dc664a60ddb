//! The columns that an expression can name.

use std::sync::Arc;

use sqlparser::ast::{Ident, TableAlias};
use weir_functions::Expr;
use weir_types::{Error, Result};

use super::join::pair_of;
use crate::ast::At;
use crate::rel::Rel;

/// The rows of a FROM clause, and the names that their columns go by.
#[derive(Clone)]
pub(super) struct Scope {
    pub rel: Arc<Rel>,
    /// For each column, its table's name or alias, and its own.
    pub names: Vec<(Option<String>, String)>,
    /// The columns of `*`, which are those that need no table in front of their name.
    pub visible: Vec<usize>,
}

impl Scope {
    pub fn new(rel: Arc<Rel>, table: Option<&str>) -> Self {
        let names =
            rel.columns.iter().map(|column| (table.map(str::to_owned), column.name.clone())).collect();
        Self { visible: (0..rel.width()).collect(), rel, names }
    }

    /// For constants.
    pub fn empty() -> Self {
        Self::new(Arc::new(Rel::of_columns(Vec::new())), None)
    }

    /// Takes rows that start with the same columns. No name leads to the others.
    pub fn set_rel(&mut self, rel: Arc<Rel>) {
        self.names.resize(rel.width(), (None, String::new()));
        self.rel = rel;
    }

    /// With rows that have more columns, which go by these names.
    pub fn extended(
        mut self,
        rel: Arc<Rel>,
        names: impl IntoIterator<Item = (Option<String>, String)>,
    ) -> Self {
        self.visible.extend(self.names.len()..rel.width());
        self.names.extend(names);
        Self { rel, ..self }
    }

    /// What a join's condition can name.
    pub fn beside(&self, right: &Self) -> Self {
        Self {
            rel: Arc::new(pair_of(&[self.rel.clone(), right.rel.clone()])),
            names: [&self.names[..], &right.names].concat(),
            visible: self
                .visible
                .iter()
                .copied()
                .chain(right.visible.iter().map(|column| column + self.names.len()))
                .collect(),
        }
    }

    /// The name of its table, if it has just one.
    pub fn only_table(&self) -> Option<&str> {
        let mut tables = self.visible.iter().map(|&column| self.names[column].0.as_deref());
        let first = tables.next()?;
        first.filter(|_| tables.all(|other| other == first))
    }

    /// Applies `AS t (a, b)` to the columns from `first` on.
    pub fn aliased(mut self, first: usize, alias: Option<&TableAlias>) -> Result<Self> {
        let Some(alias) = alias else { return Ok(self) };
        let names = &mut self.names[first..];
        if !alias.columns.is_empty() && alias.columns.len() != names.len() {
            let message =
                format!("`{}` has {} columns, not {}", alias.name.value, names.len(), alias.columns.len());
            return Err(Error::invalid(message)).at_name(&alias.name);
        }
        names.iter_mut().for_each(|(table, _)| *table = Some(alias.name.value.clone()));
        names
            .iter_mut()
            .zip(&alias.columns)
            .for_each(|((_, name), column)| name.clone_from(&column.name.value));
        Ok(self)
    }

    pub fn has_table(&self, table: &str) -> bool {
        self.names.iter().any(|(own, _)| own.as_deref() == Some(table))
    }

    /// The columns of one table, or of all.
    pub fn columns_of<'a>(&'a self, table: Option<&'a str>) -> impl Iterator<Item = (usize, &'a str)> {
        let own = (0..self.names.len())
            .filter(move |&index| table.is_some() && self.names[index].0.as_deref() == table);
        let columns = own.chain(self.visible.iter().copied().filter(move |_| table.is_none()));
        columns.map(|index| (index, self.names[index].1.as_str()))
    }

    /// Whether a name starts with one of its tables or columns.
    pub fn knows(&self, parts: &[Ident]) -> bool {
        parts.len() > 1 && self.has_table(&parts[0].value)
            || self.columns_of(None).any(|(_, name)| name == parts[0].value)
    }

    /// Resolves `[table.]column[.field]...`.
    pub fn resolve(&self, parts: &[Ident]) -> Result<Expr> {
        let (table, parts) = match parts {
            [table, _, ..] if self.has_table(&table.value) => (Some(table.value.as_str()), &parts[1..]),
            _ => (None, parts),
        };
        let column = self.rel.column(self.find(table, &parts[0], parts.len() > 1)?);
        parts[1..].iter().try_fold(column, |row, field| row.field(&field.value).at_name(field))
    }

    pub fn find(&self, table: Option<&str>, name: &Ident, may_be_table: bool) -> Result<usize> {
        let mut matches = self.columns_of(table).filter(|(_, own)| *own == name.value);
        match (matches.next(), matches.next()) {
            (Some((index, _)), None) => Ok(index),
            (Some(_), Some(_)) => {
                Err(Error::invalid(format_args!("the column `{}` is ambiguous", name.value))
                    .with_help("put its table's name in front of it"))
            }
            (None, _) => {
                let columns: Vec<_> = self.columns_of(table).map(|(_, name)| name).collect();
                let tables =
                    self.names.iter().filter_map(|(table, _)| table.as_deref()).filter(|_| may_be_table);
                let noun = if may_be_table && table.is_none() { "table or column" } else { "column" };
                let error = Error::invalid(format_args!("unknown {noun} `{}`", name.value));
                let error = if columns.is_empty() {
                    error
                } else {
                    error.with_help(format_args!("the columns are {}", columns.join(", ")))
                };
                Err(error.suggesting(&name.value, columns.into_iter().chain(tables)))
            }
        }
        .at_name(name)
    }
}
