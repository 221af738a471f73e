// The part of the Hive Metastore's protocol that sqlrdd speaks. Only numbers, types and the names of calls travel.
// A struct is read, changed and sent back whole, so it also has the fields that sqlrdd only has to preserve.

struct Column { 1: string name, 2: string type, 3: string comment }
struct Order { 1: string column, 2: i32 ascending }
struct Skew { 1: list<string> columns, 2: list<list<string>> values }

struct Serde {
  1: string name
  2: string library
  3: map<string, string> parameters
  4: string description
  5: string serializer
  6: string deserializer
  7: i32 kind
}

struct Storage {
  1: list<Column> columns
  2: string location
  3: string input_format
  4: string output_format
  5: bool compressed
  6: i32 buckets
  7: Serde serde
  8: list<string> bucket_columns
  9: list<Order> sort_columns
  10: map<string, string> parameters
  11: Skew skew
  12: bool skew_has_folders
}

struct Database {
  1: string name
  2: string comment
  3: string location
  4: map<string, string> parameters
  6: string owner
  7: i32 owner_kind
  8: string catalog
  9: i32 created
  10: string managed_location
  11: i32 kind
}

struct Table {
  1: string name
  2: string database
  3: string owner
  4: i32 created
  5: i32 accessed
  6: i32 retention
  7: Storage storage
  8: list<Column> partition_columns
  9: map<string, string> parameters
  10: string original_text
  11: string expanded_text
  12: string kind
  15: bool rewrite_enabled
  17: string catalog
  18: i32 owner_kind
  25: i64 number
}

struct Partition {
  1: list<string> values
  2: string database
  3: string table
  4: i32 created
  5: i32 accessed
  6: Storage storage
  7: map<string, string> parameters
  9: string catalog
}

struct Capabilities { 1: list<i32> values }
struct Context { 1: map<string, string> properties }
struct GetTable { 1: string database, 2: string name, 3: Capabilities capabilities }
struct GetTables { 1: string database, 2: list<string> names, 3: Capabilities capabilities }
struct OneTable { 1: Table table }
struct Tables { 1: list<Table> tables }
struct Partitions { 1: list<Partition> partitions }
struct PartitionNames { 1: list<string> names }

struct AddPartitions {
  1: string database
  2: string table
  3: list<Partition> partitions
  4: bool if_not_exists
  5: bool need_result
}

struct DropPartitions {
  1: string database
  2: string table
  3: PartitionNames which
  4: bool delete_data
  5: bool if_exists
  8: bool need_result
}

exception Missing { 1: string message }
exception Exists { 1: string message }
exception Refused { 1: string message }

service Metastore {
  list<string> set_ugi(1: string user, 2: list<string> groups) throws (1: Refused a)

  list<string> get_all_databases() throws (1: Refused a)
  Database get_database(1: string name) throws (1: Missing a, 2: Refused b)
  void create_database(1: Database database) throws (1: Exists a, 2: Refused b, 3: Refused c)
  void alter_database(1: string name, 2: Database database) throws (1: Refused a, 2: Missing b)
  void drop_database(1: string name, 2: bool delete_data, 3: bool cascade)
    throws (1: Missing a, 2: Refused b, 3: Refused c)

  list<string> get_all_tables(1: string database) throws (1: Refused a)
  OneTable get_table_req(1: GetTable request) throws (1: Refused a, 2: Missing b)
  Tables get_table_objects_by_name_req(1: GetTables request) throws (1: Refused a, 2: Refused b, 3: Missing c)
  void create_table(1: Table table) throws (1: Exists a, 2: Refused b, 3: Refused c, 4: Refused d)
  void alter_table_with_environment_context(1: string database, 2: string name, 3: Table table, 4: Context context)
    throws (1: Refused a, 2: Refused b)
  void drop_table(1: string database, 2: string name, 3: bool delete_data) throws (1: Missing a, 2: Refused b)

  // Hive 2 has one exception here. Later versions put another before it.
  list<string> get_partition_names(1: string database, 2: string table, 3: i16 most) throws (1: Refused a, 2: Refused b)
  list<Partition> get_partitions_by_names(1: string database, 2: string table, 3: list<string> names)
    throws (1: Refused a, 2: Missing b, 3: Refused c)
  Partitions add_partitions_req(1: AddPartitions request) throws (1: Refused a, 2: Exists b, 3: Refused c)
  void alter_partitions_with_environment_context(
    1: string database, 2: string table, 3: list<Partition> partitions, 4: Context context
  ) throws (1: Refused a, 2: Refused b)
  Partitions drop_partitions_req(1: DropPartitions request) throws (1: Missing a, 2: Refused b)
}
