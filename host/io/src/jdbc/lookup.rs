//! The lookup. Each key is a branch of one `UNION ALL`, so the database's own collation says which rows are its.

use std::sync::Arc;

use weir_types::lookup::{Finder, Lookup, LookupInfo};
use weir_types::{ArrayRef, Batch, Column, ColumnBuilder, Error, Result, TypeKind};

use super::Table;
use super::client::{Client, Row, runs};
use super::values::{self, Cell};

const KEYS_PER_QUERY: usize = 64;

struct JdbcLookup {
    table: Arc<Table>,
    key: Vec<usize>,
    info: LookupInfo,
}

pub(super) fn lookup(table: &Arc<Table>, key: &[usize], info: &LookupInfo) -> Arc<dyn Lookup> {
    Arc::new(JdbcLookup { table: table.clone(), key: key.to_vec(), info: info.clone() })
}

impl Lookup for JdbcLookup {
    fn info(&self) -> LookupInfo {
        self.info.clone()
    }

    fn open(&self) -> Result<Box<dyn Finder>> {
        let client = Client::for_reading(&self.table).map_err(|failure| self.table.failed(failure))?;
        Ok(Box::new(Searcher { client, key: self.key.clone() }))
    }
}

struct Searcher {
    client: Client,
    key: Vec<usize>,
}

impl Searcher {
    fn query(&self, keys: usize) -> String {
        let (client, mut placeholder) = (&self.client, self.client.placeholders());
        let branch = |number| {
            let list = client.select_list(number, 0..client.columns.len());
            format!("SELECT {list} FROM {} WHERE {}", client.name, client.equals(&self.key, &mut placeholder))
        };
        Vec::from_iter((0..keys).map(branch)).join(" UNION ALL ")
    }
}

impl Finder for Searcher {
    fn find(&mut self, keys: &Batch) -> Result<ArrayRef> {
        let (table, columns) = (self.client.table.clone(), Column::all(keys.columns()));
        let mut found =
            ColumnBuilder::new(&TypeKind::array(TypeKind::row(table.columns.iter().cloned()).nullable()));
        for run in runs(&Vec::from_iter(0..keys.len()), KEYS_PER_QUERY) {
            let types = self.key.iter().map(|&column| &table.columns[column].ty.kind);
            let cells = |&row: &usize| {
                columns.iter().zip(types.clone()).map(move |(column, ty)| Cell { column, row, ty })
            };
            let mut matches = vec![Vec::new(); run.len()];
            let mut keep = |row: &Row| {
                let number =
                    row[0].as_deref().and_then(|digits| str::from_utf8(digits).ok()?.parse::<usize>().ok());
                let row = Vec::from_iter(row[1..].iter().map(|value| value.as_deref().map(<[u8]>::to_vec)));
                number
                    .and_then(|number| matches.get_mut(number))
                    .into_iter()
                    .for_each(|rows| rows.push(row.clone()));
                true
            };
            let (sql, parameters) = (self.query(run.len()), Vec::from_iter(run.iter().flat_map(cells)));
            self.client.run(&sql, &parameters, &mut keep).map_err(|failure| table.failed(failure))?;
            for rows in matches {
                for row in rows {
                    for ((value, field), out) in row.iter().zip(&table.columns).zip(found.items().fields()) {
                        values::read(value.as_deref(), &field.ty.kind, table.server.dialect, out)
                            .map_err(|cause| Error::data(format_args!("column `{}`: {cause}", field.name)))?;
                    }
                    found.items().close();
                }
                found.close();
            }
        }
        found.finish()
    }
}
