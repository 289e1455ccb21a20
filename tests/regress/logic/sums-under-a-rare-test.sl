; expect: solved
; Two sums that differ in a sign, under a test that is hardly ever false.
(set-logic BV)
(synth-fun f ((a (_ BitVec 32)) (b (_ BitVec 32)) (c (_ BitVec 32))) (_ BitVec 32))
(declare-var p (_ BitVec 32))
(declare-var q (_ BitVec 32))
(declare-var r (_ BitVec 32))
(define-fun live () Bool (bvuge (bvadd p q r) #x00000001))
(constraint (or (and live (= (f p q r) (bvadd p r))) (and (not live) (= (f p q r) (bvadd p (bvneg r))))))
(check-synth)
