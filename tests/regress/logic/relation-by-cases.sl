; expect: solved
; The constraints' own terms are outside the grammar, so banked terms are unified.
(set-logic BV)
(synth-fun pick ((x (_ BitVec 8)) (y (_ BitVec 8)) (z (_ BitVec 8))) (_ BitVec 8) ((W (_ BitVec 8)) (B Bool))
  ((W (_ BitVec 8) (x y z (ite B W W))) (B Bool ((bvult W W)))))
(declare-var a (_ BitVec 8))
(declare-var b (_ BitVec 8))
(declare-var c (_ BitVec 8))
(define-fun wide ((w (_ BitVec 8))) (_ BitVec 9) ((_ zero_extend 1) w))
(define-fun above ((u (_ BitVec 8)) (v (_ BitVec 8))) Bool (bvuge (wide u) (wide v)))
(constraint (and (above (pick a b c) a) (above (pick a b c) b) (above (pick a b c) c)))
(check-synth)
