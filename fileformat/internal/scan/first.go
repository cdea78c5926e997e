package scan

import (
	"context"
	"slices"

	"flightgate/fileformat/tableformat"
)

// ranked is a file, or one of its units, whose rows sort no earlier than first.
type ranked struct {
	file  *tableformat.File
	group int
	first rank
}

// addFirst adds the row groups that may hold the first rows of the scan's
// order. It opens the most promising files first, and so may leave the others.
func (p *planner) addFirst(ctx context.Context, files []tableformat.File) error {
	top := topN{keys: p.order, rows: p.first}
	waiting := p.mostPromising(&top, files)
	window := 1
	if top.compare(waiting[0].first, waiting[len(waiting)-1].first) == 0 {
		window = footerWindow
	}
	var groups []ranked
	observe := func(file *tableformat.File, f fileScan) {
		for group := range f.units.Units() {
			if !f.wants(group) {
				continue
			}
			if first := top.observe(f, group); !top.excludes(first) {
				groups = append(groups, ranked{file, group, first})
			}
		}
	}
	isExcluded := func(group ranked) bool { return top.excludes(group.first) }
	for kept := 0; len(waiting) > 0 && !isExcluded(waiting[0]); window = min(2*window, footerWindow) {
		next := waiting[:min(window, len(waiting))]
		if end := slices.IndexFunc(next, isExcluded); end >= 0 {
			next = next[:end]
		}
		waiting = waiting[len(next):]
		var unknown []tableformat.File
		for _, each := range next {
			if p.index.Find(*each.file) {
				observe(each.file, p.open(*each.file, p.index))
			} else {
				unknown = append(unknown, *each.file)
			}
		}
		footers, err := p.footersOf(ctx, unknown)
		if err != nil {
			return err
		}
		for i, file := range unknown {
			observe(&unknown[i], p.open(file, footers[i].Footer))
			p.release(file, footers[i].Footer)
		}
		if len(groups) > 2*kept {
			groups = slices.DeleteFunc(groups, isExcluded)
			kept = len(groups)
		}
	}
	return p.addGroups(ctx, slices.DeleteFunc(groups, isExcluded))
}

// mostPromising sorts files by what is known without their footers.
func (p *planner) mostPromising(top *topN, files []tableformat.File) []ranked {
	waiting, areAlike := make([]ranked, len(files)), true
	for i, file := range files {
		if waiting[i].file = &files[i]; i > 0 && file.Statistics == nil && p.sortsLike(file, files[i-1]) {
			waiting[i].first = waiting[i-1].first
			continue
		}
		waiting[i].first, _ = top.span(p.on(file).unopenedBounds)
		areAlike = areAlike && top.compare(waiting[0].first, waiting[i].first) == 0
	}
	if !areAlike {
		slices.SortStableFunc(waiting, func(a, b ranked) int { return top.compare(a.first, b.first) })
	}
	return waiting
}

// sortsLike reports whether a file that no log describes has another's bounds until it is opened.
func (p *planner) sortsLike(file, other tableformat.File) bool {
	for _, key := range p.order {
		if p.table.isMetadata(key.Expr.Path) || p.table.isKey(key.Expr.Path) && file.Partition != other.Partition {
			return false
		}
	}
	return other.Statistics == nil
}

// addGroups takes those of each file together.
func (p *planner) addGroups(ctx context.Context, groups []ranked) error {
	for len(groups) > 0 {
		var files []tableformat.File
		for i := 0; i < len(groups) && len(files) < footerWindow; i++ {
			if i == 0 || groups[i].file != groups[i-1].file {
				files = append(files, *groups[i].file)
			}
		}
		footers, err := p.footersOf(ctx, files)
		if err != nil {
			return err
		}
		for i, file := range files {
			for own := groups[0].file; len(groups) > 0 && groups[0].file == own; groups = groups[1:] {
				p.reads.add(p.pieceOf(file, footers[i].Footer, groups[0].group))
			}
		}
	}
	return nil
}
