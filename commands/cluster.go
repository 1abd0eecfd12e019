package commands

import (
	"slices"

	"idmint/backends"
	"idmint/backends/lanes"
	"idmint/backends/node"
)

type clusterFamily struct {
	node   *node.Node
	report func(cursor int64) lanes.Report
}

// Cluster returns the commands about a node's peers: those on its store, and those in other lanes.
func Cluster(n *node.Node, report func(cursor int64) lanes.Report) []Command {
	f := clusterFamily{n, report}
	return []Command{{
		Name: "NODES", Group: ServerGroup, Summary: "Lists the nodes that share this store.",
		Reply: "An array of maps: `id`, `address`, `started`, `last_seen`, `clock_offset_ms` (from the store's clock) and `workers`. " +
			"A node that crashed stays listed for 30 s, or until its successor starts.",
		Arity: 1, Role: Read, Waits: true, Run: f.nodes,
	}, {
		Name: lanes.Command, Group: ServerGroup, Syntax: "cursor", Summary: "Tells the nodes of other lanes how far this one has counted.",
		Reply: "An array of bulk strings: the store's ID, the lane's index, count and block, the uptime in milliseconds and the next cursor; " +
			"then the key, period and last ID of each sequence that was drawn from since `cursor`. Nodes with `--lane-peers` call it every second.",
		Arity: 2, Role: Read, Run: f.positions,
	}}
}

func (f clusterFamily) nodes(c *Call) error {
	nodes, err := f.node.Nodes(c.Context())
	c.Array(len(nodes))
	for _, n := range nodes {
		c.Map(TextField("id", n.ID), TextField("address", n.Address), TimeField("started", n.Started), TimeField("last_seen", n.LastSeen),
			IntField("clock_offset_ms", n.ClockOffset.Milliseconds()), TextField("workers", n.Workers))
	}
	return err
}

func (f clusterFamily) positions(c *Call) error {
	cursor, err := c.Integer(1)
	if err != nil {
		return err
	}
	report := f.report(max(cursor, 0))
	report.Positions = slices.DeleteFunc(slices.Clone(report.Positions), func(p backends.Position) bool { return c.Permit(p.Key) != nil })
	c.Strings(report.Fields())
	return nil
}
