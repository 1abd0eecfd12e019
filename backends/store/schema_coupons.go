package store

var couponTables []table
