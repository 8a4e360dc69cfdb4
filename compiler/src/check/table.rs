//! What the policy says of a table, as facts.

use tallygate_spec::{Grain, TableName};

use super::Checker;
use super::fact::{Fact, Key, Masking, Open, shape};
use super::rows::{Checked, Export, Rows, Source, SourceId};
use super::typing::is_unhashable;
use crate::guard::Unit;
use crate::input::policy::{Dimension, Listed, Privacy, Ruled};
use crate::syntax::tree::build::{self, ascending, boolean, call, column, derived, infix, join};
use crate::syntax::tree::{Input, JoinKind, Leaf, Query, Relation, Select, Window};

impl Checker<'_> {
    /// Adds to `input` what it takes to count the table's entities. `leaf` is what the author's
    /// columns then come from.
    pub(super) fn table(
        &mut self,
        listed: &Listed,
        leaf: &mut Leaf,
        nullable: bool,
        input: &mut Input,
    ) -> Checked {
        let (alias, id) = (leaf.alias.clone(), self.pass.next_source);
        self.pass.next_source += 1;
        let columns = listed
            .visible()
            .map(|ruled| (ruled.column.name.clone(), fact(listed, ruled, id)))
            .collect();
        let mut checked = Checked::new(Select::default().into(), columns, Rows::default());
        checked.unique = listed.table.keys().cloned().collect();
        let Some(unit) = self.unit(listed, &alias, input) else {
            return checked;
        };
        let numbered = matches!(unit, Unit::Weight { row: Some(_), .. });
        let table = listed.table.name.to_string();
        checked.rows.sources.push(Source {
            id,
            table,
            span: leaf.span,
            unit,
            present: boolean(true),
            feeds: true,
        });
        checked.rows.solid = true;
        if nullable || numbered {
            let mut export = Export::new(build::columns(
                &alias,
                checked.columns.iter().map(|(name, _)| name),
            ));
            export.carry_all(&mut [], &mut checked.rows);
            checked.marker = Some(column("", &export.add(boolean(true), "present")));
            let query = Box::new(build::select(export.items, input.clone()).into());
            leaf.relation = Relation::Derived {
                query,
                lateral: false,
            };
            *input = Input::Leaf(leaf.clone());
        }
        checked
    }

    fn unit(&mut self, listed: &Listed, alias: &str, input: &mut Input) -> Option<Unit> {
        Some(match &listed.privacy {
            Privacy::Public => return None,
            Privacy::Entity(name) => {
                let ty = listed.table.column(name)?.ty.clone();
                Unit::Entity {
                    value: column(alias, name),
                    ty,
                    null_counts: true,
                    joined: false,
                }
            }
            Privacy::Weight(name) => {
                let mut number = call("row_number", []);
                number.call_mut()?.over = Some(Window::default());
                let row = self.plan.numbered.contains(alias).then_some(number);
                Unit::Weight {
                    value: column(alias, name),
                    name: name.clone(),
                    alias: alias.to_owned(),
                    row,
                    repeated: false,
                }
            }
            Privacy::Arrow {
                column: own,
                table,
                key,
            } => {
                let (mut parent, listed) = (self.name(alias, "owner"), &self.catalog.tables[table]);
                let mut rows = build::leaf(Relation::Named(path(table)), &parent);
                let Unit::Entity { mut value, ty, .. } = self.unit(listed, &parent, &mut rows)?
                else {
                    unreachable!("the policy's arrows end at an entity");
                };
                // The join must not repeat a row, and must be one input to be dropped if unused.
                let unique = listed
                    .table
                    .keys()
                    .any(|known| std::slice::from_ref(key) == &known[..]);
                if !unique || matches!(rows, Input::Join(_)) {
                    let mut export = Export::new(build::columns(&parent, [key]));
                    let outer = self.name(alias, "owners");
                    let order = [column(&parent, key), value.clone()].map(ascending).into();
                    export.carry(&mut value, &outer, "entity");
                    let mut query = Query::from(build::select(export.items, rows));
                    if !unique {
                        query.select_mut()?.distinct_on.push(column(&parent, key));
                        query.order = order;
                    }
                    rows = derived(query, &outer);
                    parent = outer;
                }
                let on = infix(column(&parent, key), "=", column(alias, own));
                *input = join(JoinKind::Left, input.clone(), rows, vec![on]);
                self.pass.spare.insert(parent);
                Unit::Entity {
                    value,
                    ty,
                    null_counts: true,
                    joined: true,
                }
            }
        })
    }
}

fn path(table: &TableName) -> Vec<String> {
    vec![table.schema.clone(), table.name.clone()]
}

fn fact(listed: &Listed, ruled: &Ruled, source: SourceId) -> Fact {
    let (ty, public) = (&ruled.column.ty, listed.privacy == Privacy::Public);
    let read = format!("{}.{}", listed.table.name.name, ruled.column.name);
    let open = match ruled.dimension {
        _ if public => Open::Dimension,
        Some(Dimension::Dated(Grain::Day)) if ty.0 == "date" => Open::Period,
        Some(Dimension::Dated(grain)) => Open::Dated {
            grain,
            day: ty.0 == "date",
        },
        Some(Dimension::Plain) if ty.0 == "date" => Open::Period,
        Some(Dimension::Plain) => Open::Dimension,
        None => Open::Secret,
    };
    Fact {
        sources: [source].into_iter().filter(|_| !public).collect(),
        masking: ruled.mask.map_or(Masking::None, Masking::Column),
        open,
        keys: keys(listed, ruled, source),
        shape: shape(&read),
        reads: [read].into(),
        ty: Some(ty.clone()),
        unhashable: is_unhashable(ty),
        not_null: ruled.column.not_null,
        ..Fact::default()
    }
}

/// The keys that this column is a part of. A summary row has no entity for a key to fix.
pub fn keys(listed: &Listed, ruled: &Ruled, source: SourceId) -> Vec<Key> {
    let name = &ruled.column.name;
    let single = |domain| Key {
        source,
        domain,
        part: 0,
        parts: 1,
    };
    let domain = |table: &TableName, columns: &[String]| format!("{table}({})", columns.join(", "));
    let own = std::slice::from_ref(name);
    let mut keys = match &listed.privacy {
        Privacy::Public | Privacy::Weight(_) => return Vec::new(),
        Privacy::Entity(entity) if entity == name => vec![
            single(String::new()),
            single(domain(&listed.table.name, own)),
        ],
        Privacy::Arrow { column, table, key } if column == name => {
            vec![single(domain(table, std::slice::from_ref(key)))]
        }
        _ => Vec::new(),
    };
    keys.extend(ruled.key.then(|| single(domain(&listed.table.name, own))));
    for key in listed.table.keys() {
        let part = key.iter().position(|part| part == name);
        keys.extend(part.map(|part| Key {
            source,
            domain: domain(&listed.table.name, key),
            part,
            parts: key.len(),
        }));
    }
    keys
}
