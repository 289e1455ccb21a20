; says: ((x Float16)) Bool
(set-logic ALL)
(synth-fun f ((x Float16)) Bool)
(declare-var v Float16)
(constraint (= (f v) (not (fp.eq v v))))
(check-synth)
