; expect: solved
(set-logic ALL)
(synth-fun accepts ((name String) (count Int)) Bool)
(synth-fun limit ((name String) (count Int)) Int)
(declare-var name String)
(declare-var count Int)
(constraint (=> (< count 0) (accepts name count)))
(constraint (or (not (accepts name count)) (< (limit name count) count)))
(check-synth)
