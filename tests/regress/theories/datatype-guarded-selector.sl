; The selector alone is unspecified on `empty`.
; says: (ite
(set-logic ALL)
(declare-datatype Stack ((empty) (pushed (top Int) (below Stack))))
(synth-fun f ((s Stack)) Int)
(declare-var s Stack)
(constraint (= (f s) (match s ((empty 0) ((pushed t r) t)))))
(check-synth)
