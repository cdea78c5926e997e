package room

// Jobs are those of one writer. One goroutine starts them at a time.
type Jobs struct {
	share *Share
	// running is under the pool's lock, and ended holds one wake-up.
	running int
	ended   chan struct{}
}

// NewJobs starts none.
func (s *Share) NewJobs() *Jobs { return &Jobs{share: s, ended: make(chan struct{}, 1)} }

// Room is the memory that all of the server's jobs have.
func (j *Jobs) Room() int64 { return j.share.pool.part() }

// Start waits for the memory of one more job, which then calls done.
//
// Only a statement with no job running joins the queue, so nobody there holds what the
// others wait for. A writer that has jobs waits for those, which is time spent on its own
// work. One that has none may be called from another writer's job, and so goes ahead.
func (j *Jobs) Start(bytes int64) (done func(), err error) {
	s, p := j.share, j.share.pool
	bytes = min(bytes, p.part())
	p.mu.Lock()
	defer p.mu.Unlock()
	for j.running > 0 && !p.jobs.isOpen(bytes) {
		p.mu.Unlock()
		<-j.ended
		p.mu.Lock()
	}
	if s.jobs > 0 || bytes <= leastBytes {
		p.jobs.used += bytes
	} else if err := p.jobs.enter(s.ctx, bytes); err != nil {
		return nil, err
	}
	j.running, s.jobs = j.running+1, s.jobs+1
	s.account.Memory.Add(bytes)
	return func() {
		s.account.Memory.Add(-bytes)
		p.mu.Lock()
		defer p.mu.Unlock()
		j.running, s.jobs = j.running-1, s.jobs-1
		p.jobs.leave(bytes)
		select {
		case j.ended <- struct{}{}:
		default:
		}
	}, nil
}
