//! The tables that every world has, in one form or another.

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Number,
    Date,
    Flag,
    /// One of a few values: their type, and the values.
    Label(&'static str, &'static [&'static str]),
    /// Nearly every row has its own.
    Key,
}

/// What a column can be joined on.
#[derive(Clone, Copy, PartialEq)]
pub enum Domain {
    Person,
    Order,
    Product,
    Region,
}

pub struct Field {
    pub name: &'static str,
    pub kind: Kind,
    pub domain: Option<Domain>,
}

pub struct Table {
    pub name: &'static str,
    /// Its line in the policy.
    pub listing: &'static str,
    /// The columns whose value belongs to one entity, whatever keys the database declares.
    pub owners: &'static [&'static str],
    /// The first is `id`, which is unique in fact.
    pub fields: &'static [Field],
}

impl Table {
    pub fn is_listed_as_public(&self) -> bool {
        self.listing.starts_with("public")
    }

    /// A directory is not, since queries always match it on the entity.
    pub fn is_public(&self) -> bool {
        self.is_listed_as_public() && self.owners.is_empty()
    }

    pub fn has_entity(&self) -> bool {
        self.listing.starts_with("entity")
    }
}

pub const REGION: Kind = Kind::Label("text", &["north", "south", "east"]);
pub const STATUS: Kind = Kind::Label("text", &["paid", "open", "void"]);
pub const SMALL: Kind = Kind::Label("int4", &["1", "2", "3"]);
const CLASS: Kind = Kind::Label("text", &["red", "blue", "green"]);

const fn plain(name: &'static str, kind: Kind) -> Field {
    let domain = None;
    Field { name, kind, domain }
}

const fn link(name: &'static str, kind: Kind, domain: Domain) -> Field {
    let domain = Some(domain);
    Field { name, kind, domain }
}

pub const TABLES: [Table; 9] = [
    Table {
        name: "people",
        listing: r#"entity = "id""#,
        owners: &["id"],
        fields: &[
            link("id", Kind::Key, Domain::Person),
            link("boss", Kind::Key, Domain::Person),
            link("region", REGION, Domain::Region),
            plain("tier", SMALL),
            plain("joined", Kind::Date),
            plain("score", Kind::Number),
            plain("active", Kind::Flag),
            plain("email", Kind::Key),
        ],
    },
    Table {
        name: "orders",
        listing: r#"entity = "person""#,
        owners: &["person"],
        fields: &[
            link("id", Kind::Key, Domain::Order),
            link("person", Kind::Key, Domain::Person),
            plain("status", STATUS),
            plain("placed", Kind::Date),
            plain("amount", Kind::Number),
            plain("bonus", Kind::Number),
        ],
    },
    Table {
        name: "events",
        listing: "entity = \"person\"\nkeys = [\"visit\"]",
        owners: &["person", "visit"],
        fields: &[
            plain("id", Kind::Key),
            link("person", Kind::Key, Domain::Person),
            plain("visit", Kind::Key),
            plain("stage", STATUS),
            plain("seen", Kind::Date),
            plain("seconds", Kind::Number),
        ],
    },
    Table {
        name: "items",
        listing: r#"entity = "order_id -> orders(id)""#,
        owners: &["order_id"],
        fields: &[
            plain("id", Kind::Key),
            link("order_id", Kind::Key, Domain::Order),
            link("product", SMALL, Domain::Product),
            plain("quantity", Kind::Number),
            plain("price", Kind::Number),
        ],
    },
    Table {
        name: "ledger",
        listing: r#"weight = "units""#,
        owners: &[],
        fields: &[
            plain("id", Kind::Key),
            link("product", SMALL, Domain::Product),
            link("region", REGION, Domain::Region),
            plain("sold", Kind::Date),
            plain("units", Kind::Number),
            plain("revenue", Kind::Number),
        ],
    },
    Table {
        name: "products",
        listing: "public = true",
        owners: &[],
        fields: &[
            link("id", SMALL, Domain::Product),
            plain("category", CLASS),
            plain("cost", Kind::Number),
        ],
    },
    Table {
        name: "tags",
        listing: "public = true",
        owners: &[],
        fields: &[
            plain("id", Kind::Key),
            link("product", SMALL, Domain::Product),
            plain("tag", CLASS),
        ],
    },
    Table {
        name: "regions",
        listing: "public = true",
        owners: &[],
        fields: &[link("id", REGION, Domain::Region), plain("zone", CLASS)],
    },
    Table {
        name: "directory",
        listing: "public = true",
        owners: &["id"],
        fields: &[
            link("id", Kind::Key, Domain::Person),
            plain("name", Kind::Key),
            plain("team", CLASS),
        ],
    },
];

/// The tables of people's rows, each with its label, date and number.
pub const ACTIVITIES: [[&str; 4]; 2] = [
    ["orders", "status", "placed", "amount"],
    ["events", "stage", "seen", "seconds"],
];

pub fn table(name: &str) -> &'static Table {
    TABLES.iter().find(|table| table.name == name).unwrap()
}
